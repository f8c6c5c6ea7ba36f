"""Breeze's language model from the modules of transformers, in F32, with greedy decoding and no cache."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import (
    CsmDepthDecoderConfig,
    CsmDepthDecoderForCausalLM,
    Qwen3Config,
    Qwen3Model,
)
from transformers.models.t5gemma2.modeling_t5gemma2 import (
    T5Gemma2TextConfig,
    T5Gemma2TextEncoder,
)

REPETITION_PENALTY = 1.1

Frame = Sequence[int]


def settings_of(section: dict[str, Any]) -> dict[str, Any]:
    """A part of config.json as transformers 5 takes it."""
    settings = {key: value for key, value in section.items() if key not in ("model_type", "rope_theta", "rope_scaling")}
    if "rope_theta" in section:
        scaling = section["rope_scaling"] or {"rope_type": "default"}
        settings["rope_parameters"] = {**scaling, "rope_theta": section["rope_theta"]}
    return settings


class LanguageModel:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_text())
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        shards = [load_file(path) for path in folder.glob("model-*.safetensors")]
        self.weights = {name: tensor.float() for shard in shards for name, tensor in shard.items()}

        text = settings_of(self.config["text_encoder_config"])
        self.text_encoder = T5Gemma2TextEncoder(T5Gemma2TextConfig(**text, dropout_rate=0.0), text["eoi_token_index"])
        self.backbone = Qwen3Model(Qwen3Config(**settings_of(self.config["backbone_config"]), vocab_size=1))
        del self.backbone.embed_tokens
        self.depth = CsmDepthDecoderForCausalLM(
            CsmDepthDecoderConfig(**settings_of(self.config["depth_decoder_config"]))
        )
        modules = {"text_encoder.": self.text_encoder, "backbone_model.": self.backbone, "depth_decoder.": self.depth}
        for prefix, module in modules.items():
            own = {name.removeprefix(prefix): value for name, value in self.weights.items() if name.startswith(prefix)}
            module.eval().load_state_dict(own)

    def tokens(self, text: str) -> list[int]:
        return [self.config["bos_token_id"], *self.tokenizer.encode(text, add_special_tokens=False).ids]

    def text_rows(self, text: str) -> Tensor:
        hidden = self.text_encoder(input_ids=torch.tensor([self.tokens(text)])).last_hidden_state[0]
        return hidden @ self.weights["text_encoder_proj.weight"].T

    def frame_rows(self, frames: Sequence[Frame]) -> Tensor:
        offsets = torch.arange(self.config["num_codebooks"]) * self.config["audio_vocab_size"]
        return self.weights["depth_decoder.model.embed_tokens.weight"][torch.tensor(frames) + offsets].sum(1)

    def hidden_states(self, rows: Tensor) -> Tensor:
        return self.backbone(inputs_embeds=rows[None]).last_hidden_state[0]

    def depth_logits(self, hidden: Tensor, codes: Frame) -> Tensor:
        """A row for the code after each of `codes`, without the reserved ids."""
        logits = self.depth(input_ids=torch.tensor([[0, *codes]]), backbone_last_hidden_state=hidden[None]).logits
        return logits[0, :, : self.config["codec_config"]["codebook_size"]]

    def voice_rows(self, transcript: str, clip: Sequence[Frame]) -> list[Tensor]:
        closing = [self.config["codebook_eos_token_id"]] * self.config["num_codebooks"]
        return [self.text_rows(f"[S0]{transcript}"), self.frame_rows([*clip, closing])]

    def convert(self, voice: list[Tensor], text: str, source: Sequence[Frame], kept_codes: int) -> list[Frame]:
        """Each frame starts with the source's first codes, and it is the converted frame that is fed back."""
        prompt, frames = torch.cat([*voice, self.text_rows(f"[S0]{text}")]), []
        for original in source:
            state, frame = self.hidden_states(prompt)[-1], [*original[:kept_codes]]
            while len(frame) < self.config["num_codebooks"]:
                frame.append(int(self.depth_logits(state, frame)[-1].argmax()))
            frames.append(frame)
            prompt = torch.cat([prompt, self.frame_rows([frame])])
        return frames

    def generate(self, text: str, options: dict[str, Any], clip: Sequence[Frame]) -> list[Frame]:
        """`options` are the JavaScript API's, and `clip` is the codes of their reference."""
        voice = []
        if "reference" in options:
            voice = self.voice_rows(options["reference"]["text"], clip)
        directed = f"<ins_bos>{options['instruction']}<ins_eos>{text}" if "instruction" in options else text
        prompts = [torch.cat([*voice, self.text_rows(f"[S0]{segment}")]) for segment in (directed, text)]

        def guided(with_instruction: Tensor, without: Tensor) -> Tensor:
            return without + options.get("guidance", 1) * (with_instruction - without)

        frames: list[Frame] = []
        while len(frames) < options["maxFrames"]:
            states = [self.hidden_states(prompt)[-1] for prompt in prompts]
            logits = guided(*(self.weights["lm_head.weight"] @ state for state in states))
            for code in {frame[0] for frame in frames}:
                logits[code] *= 1 / REPETITION_PENALTY if logits[code] > 0 else REPETITION_PENALTY
            logits[self.config["codec_config"]["codebook_size"] : -1] = -torch.inf
            frame = [int(logits.argmax())]
            if frame[0] == len(logits) - 1:
                break
            while len(frame) < self.config["num_codebooks"]:
                frame.append(int(guided(*(self.depth_logits(state, frame)[-1] for state in states)).argmax()))
            frames.append(frame)
            prompts = [torch.cat([prompt, self.frame_rows([frame])]) for prompt in prompts]
        return frames
