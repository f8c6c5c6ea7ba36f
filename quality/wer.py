"""Transcribes the clips that `npm run wer` recorded with whisper-base, and reports the word error rate."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jiwer
import numpy as np
from clips import SAMPLE_RATE, read_clips
from ctranslate2.specs import WhisperSpec
from ctranslate2.specs.attention_spec import MultiHeadAttentionSpec
from ctranslate2.specs.common_spec import Conv1DSpec, LayerNormSpec, LinearSpec
from ctranslate2.specs.transformer_spec import TransformerDecoderLayerSpec, TransformerEncoderLayerSpec
from faster_whisper import WhisperModel
from huggingface_hub import hf_hub_download
from platformdirs import user_cache_path
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from whisper_normalizer.english import EnglishTextNormalizer

REPOSITORY = "openai/whisper-base"
REVISION = "e37978b90ca9030d5170a5c07aadb050351a65bb"
MOST_ERRORS = 0.03

Weights = dict[str, np.ndarray]


def download(name: str) -> Path:
    return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))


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


def convert(folder: Path) -> None:
    """Writes the checkpoint in CTranslate2's format. The stock converter would need torch."""
    config = json.loads(download("config.json").read_text(encoding="utf-8"))
    weights = load_file(download("model.safetensors"))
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

    tokenizer_file = download("tokenizer.json")
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    spec.register_vocabulary([tokenizer.id_to_token(index) for index in range(config["vocab_size"])])
    spec.config.suppress_ids = config["suppress_tokens"]
    spec.config.suppress_ids_begin = config["begin_suppress_tokens"]
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    shutil.copyfile(tokenizer_file, folder / "tokenizer.json")


def load_recogniser(threads: int) -> WhisperModel:
    folder = user_cache_path("breeze-tts-reference") / f"whisper-base-{REVISION[:12]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch) / "model"
            staged.mkdir()
            convert(staged)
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


def transcribe(recogniser: WhisperModel, samples: np.ndarray) -> str:
    texts = []
    for stretch in stretches(samples):
        segments, _ = recogniser.transcribe(stretch, language="en", temperature=0, without_timestamps=True)
        texts += [segment.text for segment in segments]
    return "".join(texts)


def differences(expected: str, heard: str) -> list[str]:
    wanted, got = expected.split(), heard.split()
    return [
        f"'{' '.join(wanted[run.ref_start_idx : run.ref_end_idx])}' was heard as "
        f"'{' '.join(got[run.hyp_start_idx : run.hyp_end_idx])}'"
        for run in jiwer.process_words(expected, heard).alignments[0]
        if run.type != "equal"
    ]


def main() -> int:
    clips, threads = read_clips(__doc__)
    recogniser, normaliser = load_recogniser(threads), EnglishTextNormalizer()

    def normalise(text: str) -> str:
        """Padded with spaces, so that a phrase matches only whole words."""
        return f" {normaliser(text).strip()} "

    expected, heard, missed = [], [], 0
    for clip in clips:
        expected.append(normalise(clip.get("expected", clip["text"])))
        heard.append(normalise(transcribe(recogniser, clip["samples"])))
        missing = [ways[0] for ways in clip.get("required", []) if all(normalise(way) not in heard[-1] for way in ways)]
        if "ending" in clip and not heard[-1].endswith(normalise(clip["ending"])):
            missing.append(clip["ending"])
        missed += len(missing)
        if notes := differences(expected[-1], heard[-1]) + [f"MISSING: {phrase}" for phrase in missing]:
            print(clip.get("name", clip["text"]), *notes, sep="\n  ", flush=True)

    result = jiwer.process_words(expected, heard)
    errors = result.substitutions + result.deletions + result.insertions
    total = result.hits + result.substitutions + result.deletions
    print(f"Word error rate: {result.wer:.2%} ({errors} of {total} words, {len(clips)} clips)")
    if missed:
        print(f"Required phrases that were not heard: {missed}")
    return int(result.wer > MOST_ERRORS or missed > 0)


if __name__ == "__main__":
    sys.exit(main())
