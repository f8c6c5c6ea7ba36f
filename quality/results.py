"""Inputs that the Rust tests can make again, and results small enough to commit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def irregular(count: int) -> NDArray[np.float32]:
    """`wave` of src/runtime/testing.rs."""
    return np.sin(np.arange(count, dtype=np.float64) ** 2 * 0.731).astype(np.float32)


def thinned(values: ArrayLike, kept_values: int = 200) -> dict[str, Any]:
    """An odd step, so that every channel and phase is among the values that are kept."""
    flat = np.asarray(values).flatten()
    step = flat.size // kept_values | 1
    return {"length": flat.size, "step": step, "values": [float(f"{value:.7g}") for value in flat[::step]]}


def is_alike(fresh: object, committed: object, tolerance: float = 2e-5) -> bool:
    """Equal, but for the rounding of floats, which differs between processors."""
    if isinstance(fresh, dict) and isinstance(committed, dict):
        return fresh.keys() == committed.keys() and is_alike([*fresh.values()], [*committed.values()], tolerance)
    if isinstance(fresh, list) and isinstance(committed, list):
        return len(fresh) == len(committed) and all(
            is_alike(*pair, tolerance) for pair in zip(fresh, committed, strict=True)
        )
    return abs(fresh - committed) < tolerance if isinstance(fresh, float) else fresh == committed
