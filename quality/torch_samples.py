"""Writes the tiny PyTorch and NumPy files in src/weights/formats/samples, for the Rust tests to read.

Needs torch, and what format_samples.py does.
"""

import numpy as np
import torch
from format_samples import SAMPLES, ramp

TYPES = ["float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8"]


def write_torch() -> None:
    values = torch.from_numpy(ramp(2, 3))
    types = {name: values.to(getattr(torch, name)) for name in TYPES}
    layer = torch.nn.Linear(3, 2, bias=False)
    layer.weight.data = values
    views = {"transposed": values[None].mT, "columns": values[:, 1:], "row": values[1], "scalar": values[1, 2]}
    plain = {"step": 250_000, "seed": -(2**70), "rate": 0.5, "none": None, "list": [1, "a"], 7: values}
    others = {"empty": values[:0], "parameter": layer.weight, "model": layer.state_dict()}
    torch.save({"types": types, **views, **plain, **others}, SAMPLES / "sample.pt")
    torch.save({"types": types}, SAMPLES / "protocol-4.pt", pickle_protocol=4)
    torch.save(layer, SAMPLES / "module.pt")


def write_numpy() -> None:
    np.save(SAMPLES / "sample.npy", ramp(2, 3))
    with (SAMPLES / "columns.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(ramp(2, 3, dtype=np.int64)), version=(2, 0))


if __name__ == "__main__":
    write_torch()
    write_numpy()
