"""Exports the oracle with a synthetic checkpoint's weights as four graphs that ONNX Runtime can run.

The checkpoint's own ONNX files hold the weights, but only the nodes that a converter reads. These come from the
exporter and operator set that made the real ones, and like them take any length.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import torch
from supertonic import oracle
from supertonic.pipeline import GRAPHS, LATENT_CHANNELS, Pipeline, mask, scalar

CHARACTERS, FRAMES = 12, 9


def export(folder: Path, output: Path) -> None:
    pipeline = Pipeline(folder)
    text, latent = {2: "characters"}, {2: "frames"}
    # Each input's example, and its axes of any length.
    inputs = {
        "text_ids": (np.zeros((1, CHARACTERS), np.int64), {1: "characters"}),
        "text_mask": (mask(CHARACTERS), text),
        "text_emb": (np.zeros((1, pipeline.timbre.shape[2], CHARACTERS), np.float32), text),
        "style_ttl": (pipeline.timbre, {}),
        "style_dp": (pipeline.pace, {}),
        "latent": (np.zeros((1, LATENT_CHANNELS, FRAMES), np.float32), latent),
        "latent_mask": (mask(FRAMES), latent),
        "current_step": (scalar(1), {}),
        "total_step": (scalar(2), {}),
    }
    signatures = [
        "text_ids style_dp text_mask",
        "text_ids style_ttl text_mask",
        "latent text_emb style_ttl latent_mask text_mask current_step total_step",
        "latent",
    ]
    output.mkdir(parents=True, exist_ok=True)
    for graph, module, names in zip(GRAPHS, oracle.load(folder), map(str.split, signatures), strict=True):
        torch.onnx.export(
            module,
            tuple(torch.from_numpy(inputs[name][0]) for name in names),
            output / f"{graph}.onnx",
            input_names=names,
            dynamic_axes={name: inputs[name][1] for name in names},
            opset_version=19,
            dynamo=False,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    # Tracing warns of every check that the oracle makes on its inputs.
    warnings.simplefilter("ignore")
    export(arguments.checkpoint, arguments.output)
