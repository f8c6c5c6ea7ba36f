"""A Piper voice as ONNX Runtime runs it."""

import json
import unicodedata
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray


def download(name: str) -> Path:
    """The `.onnx` file of a published voice, with its settings beside it."""
    locale, speaker, quality = name.split("-")
    file = f"{locale.split('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    hf_hub_download("rhasspy/piper-voices", f"{file}.json")
    return Path(hf_hub_download("rhasspy/piper-voices", file))


class Voice:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings = json.loads(Path(f"{path}.json").read_text(encoding="utf-8"))

    def ids(self, phonemes: str) -> list[int]:
        symbols = "_".join(["^", *unicodedata.normalize("NFD", phonemes), "$"])
        return [number for symbol in symbols for number in self.settings["phoneme_id_map"][symbol]]

    def inputs(
        self, text: str, speed: float = 1, temperature: float = 0, voice: str | None = None
    ) -> dict[str, NDArray]:
        """The graph's inputs for phonemes and this engine's speech options."""
        ids, defaults = self.ids(text), self.settings["inference"]
        scales = [
            defaults["noise_scale"] * temperature,
            defaults["length_scale"] / speed,
            defaults["noise_w"] * temperature,
        ]
        speaker = {} if voice is None else {"sid": np.array([self.settings["speaker_id_map"][voice]], np.int64)}
        return {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
            **speaker,
        }
