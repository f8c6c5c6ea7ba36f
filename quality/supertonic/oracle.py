"""ExecuTorch's PyTorch Supertonic 3, which its authors test against the real graphs, on the weights of a checkpoint.

Its modules are sized for the checkpoint, and bent into version 2 where that has no guidance and finished style keys.
"""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import onnx
import torch
from supertonic.pipeline import GRAPHS
from torch import Tensor, nn

PACKAGE = "executorch==1.5.1"
INSTALLED = Path(__file__).parents[2] / ".venv" / PACKAGE.replace("==", "-")
NODE_INPUTS = {
    "/decoder/embed/net/Conv": ["decoder.embed.net.weight", "decoder.embed.net.bias"],
    "/decoder/head/act/PRelu": ["decoder.head.act.weight"],
}


def _import(name: str) -> ModuleType:
    """The model needs only torch, so the package comes without its many dependencies."""
    if not INSTALLED.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", INSTALLED, PACKAGE], check=True, stdout=sys.stderr)
    package = sys.modules.setdefault("supertonic_oracle", ModuleType("supertonic_oracle"))
    package.__path__ = [str(INSTALLED / "executorch/examples/models/supertonic/model")]
    return importlib.import_module(f"supertonic_oracle.{name}")


def _read_weights(path: Path) -> dict[str, Tensor]:
    """By the oracle's names."""
    graph = onnx.load(path).graph
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    matrices = {node.output[0]: node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for node in graph.node:
        if node.op_type == "Add" and node.input[1] in matrices:
            weights[node.input[0].replace(".bias", ".weight")] = weights.pop(matrices[node.input[1]]).T.contiguous()
        for name, anonymous in zip(NODE_INPUTS.get(node.name, []), node.input[1:], strict=False):
            weights[name] = weights.pop(anonymous)
    rename = {r"^.*tts\.(dp|ttl|ae)\.": "", r"^.*/Expand_output_0$": "style_key"}
    for pattern, replacement in rename.items():
        weights = {re.sub(pattern, replacement, name): weight for name, weight in weights.items()}
    return weights


def _fill(module: nn.Module, weights: dict[str, Tensor]) -> nn.Module:
    """Every tensor but the table of positions is replaced, at whatever shape the checkpoint has."""
    tensors = {name: tensor for name, tensor in module.state_dict(keep_vars=True).items() if "increments" not in name}
    if tensors.keys() != weights.keys():
        raise ValueError(f"Only the oracle or the checkpoint has {sorted(tensors.keys() ^ weights.keys())}")
    for name, tensor in tensors.items():
        tensor.data = weights[name]
    return module.eval().requires_grad_(False)


class _FinishedKeys(nn.Module):
    """Stands in for a key layer, whose result the oracle passes through tanh."""

    def __init__(self, keys: Tensor) -> None:
        super().__init__()
        self.before_tanh = keys.flatten(0, 2).T.atanh()[None]

    def forward(self, _tokens: Tensor) -> Tensor:
        return self.before_tanh


class _Unguided(nn.Module):
    """The estimator of versions 1 and 2."""

    def __init__(self, guided: nn.Module) -> None:
        super().__init__()
        self.vector_field, self.style_key = guided.vector_field, guided.style_key

    def forward(
        self,
        latent: Tensor,
        text: Tensor,
        style: Tensor,
        latent_mask: Tensor,
        text_mask: Tensor,
        step: Tensor,
        steps: Tensor,
    ) -> Tensor:
        velocity = self.vector_field(latent, step / steps, text, self.style_key, style, latent_mask, text_mask)
        return latent + velocity / steps


def load(folder: Path) -> list[nn.Module]:
    """A module for each of GRAPHS, with that graph's inputs."""
    settings = json.loads((folder / "onnx/tts.json").read_text(encoding="utf-8"))
    config = _import("config").TTSConfig.from_dict(settings)
    duration, encoder, estimator, vocoder = (_read_weights(folder / f"onnx/{graph}.onnx") for graph in GRAPHS)
    text_width = encoder["speech_prompted_text_encoder.norm.norm.bias"].numel()
    dilations = settings["ttl"]["text_encoder"]["convnext"]["dilation_lst"]
    duration_width = duration["sentence_encoder.sentence_token"].numel()
    vocoder_width = vocoder["decoder.embed.net.bias"].numel()
    return [
        _fill(_import("duration_predictor").DurationPredictor(config, channels=duration_width), duration),
        _encoder(
            _import("text_encoder").TextEncoder(config, channels=text_width, convnext_dilations=dilations), encoder
        ),
        _estimator(config, text_width, estimator),
        _fill(_import("vocoder").Vocoder(config, decoder_channels=vocoder_width), vocoder),
    ]


def _encoder(module: nn.Module, weights: dict[str, Tensor]) -> nn.Module:
    for layer in ["attention1", "attention2"]:
        keys = weights.pop(f"/speech_prompted_text_encoder/{layer}/tanh/Tanh_output_0", None)
        if keys is not None:
            getattr(module.speech_prompted_text_encoder, layer).W_key = _FinishedKeys(keys)
            module.style_encoder.style_token_layer.style_key = None
    return _fill(module, weights)


def _estimator(config: object, text_width: int, weights: dict[str, Tensor]) -> nn.Module:
    width = len(weights["vector_field.proj_in.net.weight"])
    head_size = 2 * weights["vector_field.main_blocks.3.attn.theta"].numel()
    module = _import("vector_estimator").VectorEstimator(
        config,
        hidden_channels=width,
        num_main_blocks=sum(name.endswith(".attn.out_fc.linear.bias") for name in weights),
        text_channels=text_width,
        style_channels=text_width,
        attention_heads=width // head_size,
    )
    for block in module.vector_field.main_blocks[3::6]:
        block.attn.num_heads = len(weights["vector_field.main_blocks.3.attn.W_key.linear.bias"]) // head_size
    return _fill(module if "uncond_masker.text_special_token" in weights else _Unguided(module), weights)
