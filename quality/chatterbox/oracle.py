"""The makers' package on a synthetic checkpoint of any size, with the choices that it leaves to chance under control.

Where the makers have changed Multilingual since 0.1.7, so does this: it has no alignment analyser, its repetition
penalty is 1.2, and its last token's samples are cut off.
"""

import contextlib
import io
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import perth
import torch
from chatterbox import mtl_tts, tts, tts_turbo
from chatterbox.models.s3gen import s3gen
from chatterbox.models.s3gen.transformer import upsample_encoder
from chatterbox.models.t3 import t3
from chatterbox.models.t3.modules import cond_enc
from chatterbox.models.t3.modules.learned_pos_emb import LearnedPositionEmbeddings
from chatterbox.models.t3.modules.t3_config import T3Config
from safetensors import safe_open
from torch import Tensor

HEAD_SIZE = 64
SOUND_TOKENS = 6561
SAMPLES_PER_TOKEN = 960
ENTRY_POINTS = {
    "chatterbox": (tts.ChatterboxTTS, "t3_cfg.safetensors", "s3gen.safetensors"),
    "chatterbox-multilingual": (mtl_tts.ChatterboxMultilingualTTS, "t3_mtl23ls_v2.safetensors", "s3gen.pt"),
    "chatterbox-turbo": (tts_turbo.ChatterboxTurboTTS, "t3_turbo_v1.safetensors", "s3gen_meanflow.safetensors"),
}
OPTION_NAMES = {"guidance": "cfg_weight", "repetitionPenalty": "repetition_penalty", "language": "language_id"}

Shapes = Mapping[str, list[int]]


def shapes_in(path: Path) -> Shapes:
    if path.suffix == ".pt":
        return {name: list(tensor.shape) for name, tensor in torch.load(path, mmap=True).items()}
    with safe_open(path, "pt") as file:
        return {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118


def count(shapes: Shapes, pattern: str) -> int:
    return sum(re.search(pattern, name) is not None for name in shapes)


def overridden(build: Callable[..., Any], **sizes: object) -> Callable[..., Any]:
    return lambda **arguments: build(**{**arguments, **sizes})


def t3_patches(shapes: Shapes) -> list[Any]:
    text_tokens, width = shapes["text_emb.weight"]
    if "tfmr.wpe.weight" in shapes:
        name = "GPT2_medium"
        sizes = {"n_embd": width, "n_head": width // HEAD_SIZE, "n_layer": count(shapes, r"ln_1\.bias")}
        sizes |= {"n_inner": shapes["tfmr.h.0.mlp.c_fc.bias"][0], "n_positions": shapes["tfmr.wpe.weight"][0]}
        sizes |= {"vocab_size": text_tokens, "bos_token_id": 0, "eos_token_id": 0}
    else:
        name, heads = "Llama_520M", shapes["tfmr.layers.0.self_attn.q_proj.weight"][0] // HEAD_SIZE
        sizes = {"num_attention_heads": heads, "num_key_value_heads": heads}
        sizes |= {"intermediate_size": shapes["tfmr.layers.0.mlp.up_proj.weight"][0]}
        sizes |= {"num_hidden_layers": count(shapes, "input_layernorm")}
    tables = iter([shapes.get(f"{kind}_pos_emb.emb.weight") for kind in ("text", "speech")])
    return [
        patch.object(t3, "LearnedPositionEmbeddings", lambda *_sizes: LearnedPositionEmbeddings(*next(tables))),
        patch.dict(t3.LLAMA_CONFIGS[name], sizes, hidden_size=width),
        patch.object(cond_enc, "Perceiver", partial(cond_enc.Perceiver, 32, width, width)),
        patch.object(tts_turbo, "T3Config", overridden(T3Config, text_tokens_dict_size=text_tokens)),
    ]


def s3gen_patches(shapes: Shapes) -> list[Any]:
    inner, width = shapes["flow.encoder.encoders.0.feed_forward.w_1.weight"]
    dilations = [[1, 3, 5][: count(shapes, r"mel2wav\.resblocks\.0\.convs1\.\d\.bias")]] * 3
    sizes = {
        (upsample_encoder, "PreLookaheadLayer"): {"channels": width},
        (upsample_encoder, "Upsample1D"): {"channels": width, "out_channels": width},
        (s3gen, "CausalMaskedDiffWithXvec"): {"input_size": width},
        (s3gen, "ConditionalDecoder"): {
            "channels": shapes["flow.decoder.estimator.final_block.block.0.bias"],
            "n_blocks": count(shapes, r"down_blocks.*norm1\.bias"),
            "num_mid_blocks": count(shapes, r"mid_blocks.*res_conv\.bias"),
            "num_heads": shapes["flow.decoder.estimator.down_blocks.0.1.0.attn1.to_q.weight"][0] // HEAD_SIZE,
        },
        (s3gen, "ConvRNNF0Predictor"): {"cond_channels": shapes["mel2wav.f0_predictor.condnet.0.bias"][0]},
        (s3gen, "HiFTGenerator"): {
            "base_channels": shapes["mel2wav.conv_pre.bias"][0],
            "resblock_kernel_sizes": [3, 7, 11][: count(shapes, r"mel2wav\.resblocks\.\d\.convs1\.0\.bias") // 3],
            "resblock_dilation_sizes": dilations,
            "source_resblock_dilation_sizes": dilations,
        },
    }
    sized_encoder = overridden(
        s3gen.UpsampleConformerEncoder,
        input_size=width,
        output_size=width,
        attention_heads=width // HEAD_SIZE,
        linear_units=inner,
        num_blocks=count(shapes, r"\.encoders.*norm_ff\.bias"),
    )

    def encoder(**arguments: object) -> torch.nn.Module:
        built = sized_encoder(**arguments)
        del built.up_encoders[count(shapes, r"up_encoders.*norm_ff\.bias") :]
        return built

    patches = [patch.object(*place, overridden(getattr(*place), **values)) for place, values in sizes.items()]
    return [*patches, patch.object(s3gen, "UpsampleConformerEncoder", encoder)]


class Unused(torch.nn.Linear):
    """Stands in for a model that only cloning runs, and takes whatever tensors a checkpoint has for it."""

    def __init__(self, *_arguments: object, **_options: object) -> None:
        super().__init__(1, 1)

    def _load_from_state_dict(self, *_arguments: object) -> None:
        pass


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield


class Oracle:
    """Speaks in the built-in voice, with no watermark. It loads none of the models that only cloning runs."""

    def __init__(self, name: str, folder: Path) -> None:
        entry_point, t3_file, s3gen_file = ENTRY_POINTS[name]
        self.is_turbo, self.is_multilingual = name.endswith("turbo"), name.endswith("multilingual")
        unmarked = SimpleNamespace(apply_watermark=lambda samples, **_rate: samples)
        patches = [patch.object(perth, "PerthImplicitWatermarker", lambda: unmarked)]
        patches += [*t3_patches(shapes_in(folder / t3_file)), *s3gen_patches(shapes_in(folder / s3gen_file))]
        patches += [patch.object(s3gen, part, Unused) for part in ("S3Tokenizer", "CAMPPlus")]
        patches += [patch.object(module, "VoiceEncoder", Unused) for module in (tts, mtl_tts, tts_turbo)]
        patches += [patch("chatterbox.models.tokenizers.tokenizer.ChineseCangjieConverter")]
        with contextlib.ExitStack() as stack, quiet():
            for each in patches:
                stack.enter_context(each)
            self.model = entry_point.from_local(folder, "cpu")
        self.t3, self.flow, self.vocoder = self.model.t3, self.model.s3gen.flow, self.model.s3gen.mel2wav

    def generate(self, text: str, max_frames: int, **options: object) -> Tensor:
        method, limit = "inference", {"max_new_tokens": max_frames}
        if self.is_turbo:
            method, limit = "inference_turbo", {"max_gen_len": max_frames - 1}
        if self.is_multilingual:
            options = {"language_id": "en", "repetition_penalty": 1.2, **options}
        limited = patch.object(self.t3, method, overridden(getattr(self.t3, method), **limit))
        with limited, patch.object(T3Config, "is_multilingual", new=False), quiet():
            samples = self.model.generate(text, **options)[0]
        return samples[:-SAMPLES_PER_TOKEN] if self.is_multilingual else samples

    def likeliest(self, text: str, max_frames: int, **options: object) -> tuple[list[Tensor], Tensor]:
        """Always draws the likeliest token, and zeros for noise. Gives each draw's probabilities, and the samples."""
        draws = []

        def draw(probabilities: Tensor, **_count: int) -> Tensor:
            draws.append(probabilities[0])
            return probabilities.argmax(-1, keepdim=True)

        with without_noise(), patch.object(torch, "multinomial", draw):
            return draws, self.generate(text, max_frames, **options)

    def greedy(self, text: str, options: Mapping[str, Any]) -> tuple[list[int], Tensor]:
        """What this engine does at `temperature: 0`. The options have its names."""
        theirs = {OPTION_NAMES.get(name, name): value for name, value in options.items() if name != "maxFrames"}
        uncut = {"temperature": 1.0, "top_p": 1.0, **({"top_k": 0} if self.is_turbo else {"min_p": 0.0})}
        draws, samples = self.likeliest(text, options["maxFrames"], **theirs, **uncut)
        return [int(probabilities.argmax()) for probabilities in draws], samples


@contextlib.contextmanager
def without_noise() -> Iterator[None]:
    uniform = patch.object(torch.distributions.Uniform, "sample", lambda _self, sample_shape: torch.zeros(sample_shape))
    with uniform, patch.object(torch, "randn", torch.zeros), patch.object(torch, "randn_like", torch.zeros_like):
        yield
