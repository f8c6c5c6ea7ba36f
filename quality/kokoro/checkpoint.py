"""Kokoro's files, and the inputs of its ONNX graph."""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
SAMPLE_RATE = 24_000
VOICE_ROWS = 510


def download(file: str) -> Path:
    return Path(hf_hub_download(REPOSITORY, file))


def graph_inputs(tokenizer: Path, voice: Path, phonemes: str, speed: float = 1) -> dict[str, NDArray]:
    vocabulary = json.loads(tokenizer.read_text(encoding="utf-8"))["model"]["vocab"]
    styles = np.fromfile(voice, "<f4").reshape(VOICE_ROWS, 1, -1)
    return {
        "input_ids": np.array([[0, *(vocabulary[symbol] for symbol in phonemes), 0]], np.int64),
        "style": styles[min(len(phonemes), VOICE_ROWS - 1)],
        "speed": np.array([speed], np.float32),
    }
