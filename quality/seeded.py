"""Seeded random weights, bit for bit those of `seeded` in src/weights/random.rs."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's step between states
MIDDLE = np.float32(8388607.5)  # the middle of the 24-bit integers
UNIT_STEP = np.float32(1.7320508) / np.float32(8388608)  # scales 24-bit integers to a deviation of one
CHUNK = 1 << 20  # values made at a time, which bounds the 64-bit temporaries


def _mix(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def seeded(seed: int, name: str, shape: Sequence[int], mean: float, deviation: float) -> NDArray[np.float32]:
    """Uniform values with the given mean and standard deviation. Element i depends only on seed, name and i."""
    key = _mix(np.array([seed], np.uint64) + GOLDEN_GAMMA)
    for byte in name.encode():
        key = _mix(key ^ np.uint64(byte))
    step = np.float32(deviation) * UNIT_STEP
    values = np.empty(math.prod(shape), np.float32)
    for first in range(0, values.size, CHUNK):
        chunk = values[first : first + CHUNK]
        states = key + GOLDEN_GAMMA * np.arange(first + 1, first + 1 + chunk.size, dtype=np.uint64)
        chunk[:] = ((_mix(states) >> np.uint64(40)).astype(np.float32) - MIDDLE) * step + np.float32(mean)
    return values.reshape(tuple(shape))
