"""Checks each stage, and whole utterances, against the PyTorch oracle on miniature and real-size synthetic models.

The stages are reached through a Rust test, which regenerates the weights and inputs and reads the oracle's results.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from results import thinned
from seeded import seeded
from supertonic import oracle
from supertonic.pipeline import LATENT_CHANNELS, Pipeline, Stage, mask, scalar

from engine import ROOT, agreement, synthesize, write_synthetic

# Each model's language for the utterance; version 1 has no tags.
MODELS = {"supertonic": "fr", "supertonic-2": "fr", "supertonic-1": None}
# Characters, frames, step and steps. The short ones lie within a convolution's reach and the relative window.
CASES = [(1, 1, 0, 1), (4, 2, 4, 5), (37, 23, 3, 8)]
TEXT = "Un café, s'il vous plait."
SPEECH = {"steps": 3, "speed": 1.3, "seed": 42}
LEAST_DECIBELS = 90
LEAST_DEFAULT_DECIBELS = 50
COMMITTED_VALUES = 48
ALL_VALUES = sys.maxsize


def as_stage(module: torch.nn.Module) -> Stage:
    return lambda *inputs: module(*map(torch.from_numpy, inputs)).numpy()


def run_stages(stages: list[Stage], pipeline: Pipeline, case: tuple[int, ...], most: int) -> dict[str, Any]:
    """Each on inputs of its own. Signals are stored as this engine holds them, with channels side by side."""
    duration, encoder, estimator, vocoder = stages
    characters, frames, step, steps = case
    ids = (np.arange(characters, dtype=np.int64)[None] * 7 + 3) % 61
    text = seeded(2, "text", [1, characters, pipeline.timbre.shape[2]], 0, 1).mT
    latent = seeded(2, "latent", [1, frames, LATENT_CHANNELS], 0, 1).mT
    stepped = estimator(latent, text, pipeline.timbre, mask(frames), mask(characters), scalar(step), scalar(steps))
    return {
        "ids": ids[0].tolist(),
        "frames": frames,
        "step": step,
        "steps": steps,
        "duration": thinned(duration(ids, pipeline.pace, mask(characters)), most),
        "encoder": thinned(encoder(ids, pipeline.timbre, mask(characters)).mT, most),
        "estimator": thinned((stepped - latent).mT, most),
        "vocoder": thinned(vocoder(latent), most),
    }


def check(name: str, results: Path, *, miniature: bool, most: int) -> bool:
    """Writes the oracle's results for a model, and says whether an utterance agrees."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "checkpoint")
        write_synthetic(name, folder, miniature=miniature)
        stages, pipeline = ([as_stage(module) for module in oracle.load(folder)], Pipeline(folder))
        expected = pipeline.speak(stages, TEXT, language=MODELS[name], **SPEECH)
        request = {"text": TEXT, "language": MODELS[name] or "en", "normalize": False, **SPEECH}
        cache = str(Path(scratch, "cache"))
        [actual], [rounded] = (synthesize(folder, [request], cacheDir=cache, exactMath=it) for it in (True, False))
    record = {
        "model": name,
        "miniature": miniature,
        "cases": [run_stages(stages, pipeline, case, most) for case in CASES],
        "request": request,
        "speech": thinned(expected, most),
    }
    label = name if miniature else f"{name}-real-size"
    (results / f"{label}.json").write_text(json.dumps(record, separators=(",", ":")) + "\n", encoding="utf-8")
    decibels = agreement(expected, actual.samples)
    print(f"{label}: {expected.size} samples agree to {decibels:.1f} dB; {LEAST_DECIBELS} are needed", flush=True)
    by_default = agreement(expected, rounded.samples)
    print(f"  Without exactMath, to {by_default:.1f} dB; {LEAST_DEFAULT_DECIBELS} are needed", flush=True)
    return decibels >= LEAST_DECIBELS and by_default >= LEAST_DEFAULT_DECIBELS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="only rewrite the excerpts that `npm test` compares with")
    if parser.parse_args().update:
        fixtures = ROOT / "__test__/fixtures/supertonic"
        passed = [check(name, fixtures, miniature=True, most=COMMITTED_VALUES) for name in MODELS]
        return not all(passed)
    with tempfile.TemporaryDirectory() as results:
        passed = [
            check(name, Path(results), miniature=small, most=ALL_VALUES) for small in [True, False] for name in MODELS
        ]
        test = ["cargo", "test", "--release", "--lib", "supertonic::tests::stages", "--", "--nocapture"]
        stages = subprocess.run(test, cwd=ROOT, env=os.environ | {"BREEZE_PARITY_RESULTS": results}, check=False)
    return stages.returncode or not all(passed)


if __name__ == "__main__":
    sys.exit(main())
