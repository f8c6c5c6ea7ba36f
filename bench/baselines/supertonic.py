"""Supertonic on ONNX Runtime."""

from pathlib import Path
from typing import Any

from onnxruntime import InferenceSession
from supertonic.pipeline import GRAPHS, SAMPLE_RATE, Pipeline, Stage


def as_stage(session: InferenceSession) -> Stage:
    names = [value.name for value in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]


class Baseline:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.graphs = [Path(settings["graphs"], f"{graph}.onnx") for graph in GRAPHS]
        self.pipeline = Pipeline(Path(settings["checkpoint"]))
        self.speech = settings["speech"]

    def speak(self, sessions: list[InferenceSession]) -> float:
        return self.pipeline.speak([as_stage(session) for session in sessions], **self.speech).size / SAMPLE_RATE
