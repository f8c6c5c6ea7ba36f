"""From text to samples, as the makers' runner chains the four graphs. It needs only NumPy."""

import json
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

GRAPHS = ["duration_predictor", "text_encoder", "vector_estimator", "vocoder"]
SAMPLE_RATE = 44100
FRAME_SAMPLES = 3072
LATENT_CHANNELS = 144

Stage = Callable[..., NDArray[np.float32]]


def mask(length: int) -> NDArray[np.float32]:
    return np.ones((1, 1, length), np.float32)


def scalar(value: float) -> NDArray[np.float32]:
    return np.array([value], np.float32)


class Pipeline:
    def __init__(self, folder: Path, voice: str = "F1") -> None:
        self.indexer = json.loads((folder / "onnx/unicode_indexer.json").read_text(encoding="utf-8"))
        style = json.loads((folder / f"voice_styles/{voice}.json").read_text(encoding="utf-8"))
        self.timbre, self.pace = (np.array(style[part]["data"], np.float32) for part in ["style_ttl", "style_dp"])

    def speak(
        self, stages: Sequence[Stage], text: str, *, language: str | None, steps: int, speed: float, seed: int
    ) -> NDArray[np.float32]:
        """The text must be one that the makers' preprocessing changes only by NFKD."""
        duration, encoder, estimator, vocoder = stages
        tagged = unicodedata.normalize("NFKD", f"<{language}>{text}</{language}>" if language else text)
        ids = np.array([[self.indexer[ord(character)] for character in tagged]], np.int64)
        samples = int((duration(ids, self.pace, mask(len(tagged))) / speed * SAMPLE_RATE).item())
        frames = -(-samples // FRAME_SAMPLES)
        encoded = encoder(ids, self.timbre, mask(len(tagged)))
        latent = np.random.RandomState(seed).randn(1, LATENT_CHANNELS, frames).astype(np.float32)
        for step in range(steps):
            latent = estimator(
                latent, encoded, self.timbre, mask(frames), mask(len(tagged)), scalar(step), scalar(steps)
            )
        return vocoder(latent)[0, :samples]
