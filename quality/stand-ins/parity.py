"""Runs trained language models in transformers and through this engine's decoder, and compares their logits.

GPT-2 stands in for Chatterbox Turbo's T3, and SmolLM2, a Llama, for the other T3 and Breeze's decoders.
Set BREEZE_TEST_GPU_MODULE to the path of a GPU module to run the engine's side there.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

from engine import ROOT, rust_test_passes

MODELS = {"gpt2": "openai-community/gpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
TYPES = ["f32", "f16", "q8_0", "q4_k"]
TOKENS = 300
GPT2_LAYER = {
    "ln_1": "attn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "ln_2": "ffn_norm",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
}
LLAMA_LAYER = {
    "input_layernorm": "attn_norm",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}


def as_t3(model: PreTrainedModel) -> tuple[dict[str, Tensor], dict[str, Any]]:
    body, config = model.transformer, model.config
    tensors = {"t3.speech_head.weight": body.wte.weight, "t3.positions.weight": body.wpe.weight[:TOKENS]}
    tensors |= {f"t3.output_norm.{name}": value for name, value in body.ln_f.named_parameters()}
    for index, layer in enumerate(body.h):
        for source, target in GPT2_LAYER.items():
            parts = layer.get_submodule(source).named_parameters()
            tensors |= {f"t3.blk.{index}.{target}.{name}": value.t() for name, value in parts}
    sizes = {"kv_heads": config.n_head, "feed_forward": 4 * config.n_embd}
    return tensors, {"prefix": "t3", "embeddings": "t3.speech_embeddings.weight", "head": "t3.speech_head", **sizes}


def as_backbone(model: PreTrainedModel) -> tuple[dict[str, Tensor], dict[str, Any]]:
    body, config = model.model, model.config
    tensors = {"bb.lm_head.weight": body.embed_tokens.weight, "bb.output_norm.weight": body.norm.weight}
    for index, layer in enumerate(body.layers):
        tensors |= {f"bb.blk.{index}.{to}.weight": layer.get_submodule(name).weight for name, to in LLAMA_LAYER.items()}
    sizes = {"kv_heads": config.num_key_value_heads, "feed_forward": config.intermediate_size}
    names = {"prefix": "bb", "embeddings": "audio_embd.weight", "head": "bb.lm_head"}
    return tensors, {**names, **sizes, "rotary_base": config.rope_parameters["rope_theta"]}


@torch.inference_mode()
def prepare(name: str, folder: Path, types: list[str]) -> None:
    """Writes what src/models/stand_ins.rs reads."""
    model = AutoModelForCausalLM.from_pretrained(MODELS[name], dtype=torch.float32).eval()
    text = " ".join((ROOT / "quality" / "sentences.txt").read_text(encoding="utf-8").splitlines())
    tokens = AutoTokenizer.from_pretrained(MODELS[name])(text).input_ids[:TOKENS]
    model(torch.tensor([tokens])).logits.numpy().tofile(folder / "logits.f32")
    (tensors, description), config = (as_t3 if name == "gpt2" else as_backbone)(model), model.config
    tensors[description["embeddings"]] = model.get_input_embeddings().weight[tokens]
    save_file({key: value.contiguous() for key, value in tensors.items()}, folder / "model.safetensors")
    sizes = {"layers": config.num_hidden_layers, "width": config.hidden_size, "heads": config.num_attention_heads}
    description |= {**sizes, "vocabulary": config.vocab_size, "tokens": TOKENS, "types": types}
    (folder / "stand-in.json").write_text(json.dumps(description), encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=MODELS, action="append")
    parser.add_argument("--type", choices=TYPES, action="append")
    parser.add_argument("--keep", type=Path, help="a new folder for the files, to run the Rust test again elsewhere")
    arguments, passed = parser.parse_args(), []
    for name in arguments.only or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)).absolute() / name
            folder.mkdir(parents=True)
            prepare(name, folder, arguments.type or TYPES)
            passed.append(rust_test_passes(name, folder, "a_trained_stand_in_agrees"))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
