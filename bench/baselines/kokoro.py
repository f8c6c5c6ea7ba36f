"""Kokoro on ONNX Runtime."""

from pathlib import Path
from typing import Any

from kokoro.checkpoint import SAMPLE_RATE, download, graph_inputs
from onnxruntime import InferenceSession


class Baseline:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.graphs = [download(settings["file"])]
        self.inputs = graph_inputs(download("tokenizer.json"), Path(settings["voice"]), settings["phonemes"])

    def speak(self, sessions: list[InferenceSession]) -> float:
        return sessions[0].run(None, self.inputs)[0].size / SAMPLE_RATE
