"""Piper on ONNX Runtime."""

from typing import Any

from onnxruntime import InferenceSession
from piper.voice import Voice, download


class Baseline:
    def __init__(self, settings: dict[str, Any]) -> None:
        voice = Voice(download(settings["voice"]))
        self.graphs = [voice.path]
        self.inputs = voice.inputs(settings["phonemes"])
        self.sample_rate = voice.settings["audio"]["sample_rate"]

    def speak(self, sessions: list[InferenceSession]) -> float:
        return sessions[0].run(None, self.inputs)[0].size / self.sample_rate
