"""Chatterbox in the makers' own package, on PyTorch."""

import sys
from pathlib import Path
from typing import Any

import torch

# The name `chatterbox` is taken by the makers' package.
sys.path.append(str(Path(__file__).parents[2] / "quality" / "chatterbox"))
from oracle import Oracle


class Baseline:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    def load(self, threads: int) -> Oracle:
        torch.set_num_threads(threads)
        return Oracle(self.settings["name"], Path(self.settings["checkpoint"]))

    def speak(self, oracle: Oracle) -> float:
        return len(oracle.generate(self.settings["text"], self.settings["maxFrames"])) / oracle.model.sr
