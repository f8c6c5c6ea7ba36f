"""Whisper, run by CTranslate2."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from clips import SAMPLE_RATE
from ctranslate2.specs import WhisperSpec
from ctranslate2.specs.attention_spec import MultiHeadAttentionSpec
from ctranslate2.specs.common_spec import Conv1DSpec, LayerNormSpec, LinearSpec
from ctranslate2.specs.transformer_spec import TransformerDecoderLayerSpec, TransformerEncoderLayerSpec
from faster_whisper import WhisperModel
from huggingface_hub import hf_hub_download
from platformdirs import user_cache_path
from safetensors.numpy import load_file
from tokenizers import Tokenizer

REVISIONS = {"base": "e37978b90ca9030d5170a5c07aadb050351a65bb", "small": "973afd24965f72e36ca33b3055d56a652f456b4d"}

Weights = dict[str, np.ndarray]


def download(size: str, name: str) -> Path:
    return Path(hf_hub_download(f"openai/whisper-{size}", name, revision=REVISIONS[size]))


def set_linear(spec: LinearSpec | Conv1DSpec, weights: Weights, *names: str) -> None:
    """Stacks the named layers into one. Whisper's key projections have no bias, so theirs is zero."""
    matrices = [weights[f"{name}.weight"] for name in names]
    biases = [weights.get(f"{name}.bias", np.zeros(len(weights[f"{name}.weight"]), np.float32)) for name in names]
    spec.weight, spec.bias = np.concatenate(matrices), np.concatenate(biases)


def set_norm(spec: LayerNormSpec, weights: Weights, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def set_attention(spec: MultiHeadAttentionSpec, weights: Weights, name: str, groups: list[list[str]]) -> None:
    """`groups` lists the projections that CTranslate2 fuses into each of its linear layers."""
    set_norm(spec.layer_norm, weights, f"{name}_layer_norm")
    for linear, group in zip(spec.linear, groups, strict=True):
        set_linear(linear, weights, *(f"{name}.{projection}_proj" for projection in group))


def set_layer(spec: TransformerEncoderLayerSpec | TransformerDecoderLayerSpec, weights: Weights, name: str) -> None:
    set_attention(spec.self_attention, weights, f"{name}.self_attn", [["q", "k", "v"], ["out"]])
    if isinstance(spec, TransformerDecoderLayerSpec):
        set_attention(spec.attention, weights, f"{name}.encoder_attn", [["q"], ["k", "v"], ["out"]])
    set_norm(spec.ffn.layer_norm, weights, f"{name}.final_layer_norm")
    set_linear(spec.ffn.linear_0, weights, f"{name}.fc1")
    set_linear(spec.ffn.linear_1, weights, f"{name}.fc2")


def convert(size: str, folder: Path) -> None:
    """Writes the checkpoint in CTranslate2's format. The stock converter would need torch."""
    config = json.loads(download(size, "config.json").read_text(encoding="utf-8"))
    weights = load_file(download(size, "model.safetensors"))
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    for stack, name in [(spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")]:
        stack.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        set_norm(stack.layer_norm, weights, f"{name}.layer_norm")
        for index, layer in enumerate(stack.layer):
            set_layer(layer, weights, f"{name}.layers.{index}")
    set_linear(spec.encoder.conv1, weights, "model.encoder.conv1")
    set_linear(spec.encoder.conv2, weights, "model.encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["model.decoder.embed_tokens.weight"]

    tokenizer_file = download(size, "tokenizer.json")
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    spec.register_vocabulary([tokenizer.id_to_token(index) for index in range(config["vocab_size"])])
    spec.config.suppress_ids = config["suppress_tokens"]
    spec.config.suppress_ids_begin = config["begin_suppress_tokens"]
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    shutil.copyfile(tokenizer_file, folder / "tokenizer.json")


def load_recogniser(size: str, threads: int) -> WhisperModel:
    folder = user_cache_path("breeze-tts-reference") / f"whisper-{size}-{REVISIONS[size][:12]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch) / "model"
            staged.mkdir()
            convert(size, staged)
            # Another run may have finished first.
            if not folder.exists():
                staged.rename(folder)
    return WhisperModel(str(folder), device="cpu", compute_type="float32", cpu_threads=threads)


def stretches(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Whisper hears 30 seconds at a time. Cutting where it is quietest keeps the words at the cuts whole."""
    step = SAMPLE_RATE // 10
    while len(samples) > 28 * SAMPLE_RATE:
        energies = np.square(samples[15 * SAMPLE_RATE : 25 * SAMPLE_RATE]).reshape(-1, step).sum(axis=1)
        stretch, samples = np.split(samples, [15 * SAMPLE_RATE + energies.argmin() * step + step // 2])
        yield stretch
    yield samples


def transcribe(recogniser: WhisperModel, samples: np.ndarray, language: str = "en") -> str:
    texts = []
    for stretch in stretches(samples):
        segments, _ = recogniser.transcribe(stretch, language=language, temperature=0, without_timestamps=True)
        texts += [segment.text for segment in segments]
    return "".join(texts)
