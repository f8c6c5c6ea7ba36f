"""Converts a recording with the makers' ChatterboxVC and with this engine, on a synthetic checkpoint."""

from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import soundfile
from chatterbox import vc
from cloning import difference, made_up_clip, speech_tokenizer, weights
from numpy.typing import NDArray
from oracle import ENTRY_POINTS, Oracle, quiet, without_noise

from engine import synthesize

RATE = 16_000
# That of a waveform in src/models/chatterbox/tests/stages.rs.
TOLERANCE = 1e-3
# __test__/conversion.test.js takes the same part.
PART = slice(10_000, 20_000)


def check(name: str, folder: Path, oracle: Oracle) -> tuple[bool, NDArray[np.float32]]:
    """Whether the samples agree, and the makers'. Both are in the built-in voice, with no noise and no watermark."""
    recording, s3gen = folder / "recording.wav", oracle.model.s3gen
    soundfile.write(recording, made_up_clip()[PART], RATE, subtype="FLOAT")
    s3gen.tokenizer = speech_tokenizer(weights(folder / ENTRY_POINTS[name][2], "tokenizer."))
    unmarked = SimpleNamespace(apply_watermark=lambda samples, **_rate: samples)
    with patch("perth.PerthImplicitWatermarker", lambda: unmarked), without_noise(), quiet():
        expected = vc.ChatterboxVC(s3gen, "cpu", oracle.model.conds.gen).generate(recording)[0].numpy()
    request = {"recording": str(recording), "temperature": 0, "watermark": False, "loudness": False}
    [actual] = synthesize(
        folder, [request], quantization="f32", cacheDir=str(folder / "cache"), threads=1, exactMath=True
    )
    error = difference("samples", expected, actual.samples)
    print(f"  {'waveform, converted':28} {error:.1e} (limit {TOLERANCE:.0e})", flush=True)
    return error < TOLERANCE, expected
