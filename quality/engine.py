"""This engine, through its JavaScript API, for the scripts that compare it with a reference."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).parent.parent
NODE = os.environ.get("NODE", "node")


@dataclass
class Speech:
    samples: NDArray[np.float32]
    sample_rate: int
    words: list[dict[str, Any]]
    warnings: list[str]


def synthesize(model: str | Path, requests: Sequence[Mapping[str, Any]], **load_options: object) -> list[Speech]:
    """Loads the model once. A request is its `text`, or a `recording` to convert, and any speech options, by their JavaScript names."""
    with tempfile.TemporaryDirectory() as folder:
        job = {"load": {"model": str(model), **load_options}, "requests": requests, "folder": folder}
        printed = subprocess.check_output([NODE, ROOT / "quality" / "speak.js"], input=json.dumps(job).encode())
        return [
            Speech(np.fromfile(Path(folder, f"{index}.f32"), np.float32), **result)
            for index, result in enumerate(json.loads(printed))
        ]


def create_voice(model: Path, clip: Path, output: Path, cache: Path) -> None:
    """Clones the clip with the model at full precision, and saves the voice."""
    job = {"load": {"model": str(model), "quantization": "f32", "cacheDir": str(cache), "threads": 1}, "requests": []}
    job["clone"] = {"audio": str(clip), "output": str(output)}
    subprocess.check_output([NODE, ROOT / "quality" / "speak.js"], input=json.dumps(job).encode())


def rust_test_passes(label: str, folder: Path, test: str) -> bool:
    """For what the public API does not show: an ignored Rust test reads the folder, and prints each error."""
    command = ["cargo", "test", "--release", "--quiet", "--lib", test, "--", "--ignored", "--nocapture"]
    environment = {**os.environ, "BREEZE_PARITY_FOLDER": str(folder)}
    run = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    print(label, *(line for line in run.stdout.splitlines() if re.match(r"  \S", line)), sep="\n", flush=True)
    return run.returncode == 0 and " 1 passed" in run.stdout


def write_synthetic(name: str, folder: Path, *, miniature: bool) -> None:
    """A checkpoint with seeded random weights, in the layout that the model's makers publish."""
    size = ["--miniature"] if miniature else []
    subprocess.check_output([NODE, ROOT / "tools" / "synthetic" / "index.js", name, folder, *size])


def agreement(expected: NDArray, actual: NDArray) -> float:
    """The ratio of signal to difference in decibels, or minus infinity if the shapes differ."""
    if expected.shape != actual.shape:
        return -np.inf
    expected = expected.astype(np.float64)
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(np.sum(expected**2) / np.sum((expected - actual) ** 2)))
