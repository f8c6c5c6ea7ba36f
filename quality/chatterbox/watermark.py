"""Marks real speech with this engine and Perth's real weights, and asks Perth's own detector about it."""

import functools
import http.server
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any
from unittest.mock import patch

import librosa
import numpy as np
import perth
import torch
from numpy.typing import NDArray
from oracle import quiet
from perth.perth_net import PREPACKAGED_MODELS_DIR
from perth.perth_net.perth_net_implicit.model.encoder import Encoder
from results import irregular

from engine import NODE, ROOT, agreement, synthesize, write_synthetic

RATE = 24_000
FILE = "perth_net_250000.pth.tar"
WEIGHTS = Path(PREPACKAGED_MODELS_DIR, "implicit", FILE)
PUBLISHED_AT = "resemble-ai/Perth/ff1c8ac55a976971245cdd53c18d6131ca00d993/src/perth/perth_net/pretrained/implicit"
VOICES = ["piper/en_US-ljspeech-medium", "piper/en_US-john-medium"]
SENTENCES = (ROOT / "quality" / "sentences.txt").read_text(encoding="utf-8").splitlines()[:5] + ["Thank you."]
# Of the change that we make with the change that the makers do, who resample before and after.
LEAST_DECIBELS = 30
STRETCHES = [{"speed": 0.5}, {"speed": 2}, {"speed": 3}, {"pitch": -6}, {"pitch": 6}]

Samples = NDArray[np.float32]


@functools.cache
def makers() -> Any:  # noqa: ANN401
    with quiet():
        return perth.PerthImplicitWatermarker()


def makers_change(samples: Samples) -> Samples:
    """What their watermark adds, without what their resampling takes away."""
    plain = librosa.resample(librosa.resample(samples, orig_sr=RATE, target_sr=32_000), orig_sr=32_000, target_sr=RATE)
    marked = makers().apply_watermark(samples, RATE)
    return marked - plain[: marked.size]


def results(folder: Path) -> Samples:
    """The change by a synthetic checkpoint's watermarker, for src/models/chatterbox/watermark/tests.rs."""
    tensors = {name.removeprefix("encoder."): value for name, value in torch.load(folder / FILE)["model"].items()}
    encoder = Encoder(len(tensors["layers.0.conv.bias"]), 128)
    encoder.load_state_dict(tensors)
    place = np.arange(96_000)
    with patch.object(makers().perth_net, "encoder", encoder):
        return makers_change((0.2 * irregular(place.size) * np.sin(place / 4000) ** 2).astype(np.float32))


def rewritten(clips: list[Samples], program: list[str | Path]) -> list[Samples]:
    """What a program that is given the clips as files makes of them, in place."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.f32") for index in range(len(clips))]
        for samples, path in zip(clips, paths, strict=True):
            samples.tofile(path)
        subprocess.run([*program, *paths], cwd=ROOT, check=True)
        return [np.fromfile(path, np.float32) for path in paths]


def our_mark(clips: list[Samples], chunk: int) -> list[Samples]:
    """No public call marks another model's speech, so a small program does."""
    return rewritten(
        clips, ["cargo", "run", "--release", "--quiet", "--example", "watermark", "--", WEIGHTS, str(chunk)]
    )


def score(samples: Samples) -> float:
    return makers().get_watermark(samples, RATE, round=False).item()


def is_detected(label: str, clips: list[Samples], *, expected: bool = True) -> bool:
    """Whether the detector gives the expected answer for every clip."""
    scores = [score(samples) for samples in clips]
    found = sum(value > 0.5 for value in scores)
    print(f"  {label}: detected in {found} of {len(clips)}, scores {min(scores):.3f} to {max(scores):.3f}")
    return found == (len(clips) if expected else 0)


def real_speech(**options: object) -> list[Samples]:
    requests = [{"text": text, "seed": 1, "sampleRate": RATE, **options} for text in SENTENCES]
    return [
        speech.samples[: speech.samples.size // 960 * 960]
        for voice in VOICES
        for speech in synthesize(voice, requests, threads=1)
    ]


def is_detected_in_speech() -> bool:
    clips = real_speech()
    whole, streamed = our_mark(clips, 1 << 30), our_mark(clips, 1000)
    theirs = [makers().apply_watermark(clip, RATE) for clip in clips]
    versions = {"unmarked": clips, "marked by the makers": theirs, "marked whole": whole, "marked streamed": streamed}
    passed = all(is_detected(label, version, expected=version is not clips) for label, version in versions.items())
    decibels = [agreement(makers_change(clip), marked - clip) for clip, marked in zip(clips, whole, strict=True)]
    is_same = all(map(np.array_equal, whole, streamed))
    print(f"  our change agrees with theirs to {min(decibels):.1f} dB or more; streamed is the same: {is_same}")
    return passed and is_same and min(decibels) > LEAST_DECIBELS


def outlasts_changes() -> bool:
    """Real speech is changed in the engine's order: tempo and pitch, then the mark, then level and format."""
    passed = [is_detected(str(change), our_mark(real_speech(**change), 1000)) for change in STRETCHES]
    marked = our_mark(real_speech(), 1000)
    passed += [is_detected(f"{gain} dB", [clip * 10 ** (gain / 20) for clip in marked]) for gain in [-30, 12]]
    for name in ["wav", "mulaw", "alaw", "mp3", "opus", "aac", "m4a"]:
        passed.append(is_detected(name, rewritten(marked, [NODE, ROOT / "quality" / "round-trip.js", name, str(RATE)])))

    with tempfile.TemporaryDirectory() as scratch:
        write_synthetic("chatterbox-turbo", Path(scratch, "model"), miniature=True)
        changes = [{}, *STRETCHES, {"volume": -30}, {"volume": 12}, {"speed": 2, "pitch": -4, "volume": 6}]
        usual = {"text": SENTENCES[0], "seed": 1, "maxFrames": 100}
        requests = [usual | change | {"watermark": mark} for change in changes for mark in [False, str(WEIGHTS)]]
        spoken = synthesize(Path(scratch, "model"), requests, cacheDir=scratch)
    # This is noise, of which the detector is less sure than of unmarked speech.
    scores = [score(speech.samples) for speech in spoken]
    unmarked, marked = max(scores[::2]), min(scores[1::2])
    print(f"  Chatterbox on random weights: scores up to {unmarked:.3f} unmarked, and from {marked:.3f} marked")
    return all(passed) and marked > max(unmarked, 0.9)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_arguments: object) -> None:
        pass


def is_downloaded_and_applied() -> bool:
    """A model without a watermarker of its own gets the real one from a stand-in for GitHub, then from the cache."""
    with tempfile.TemporaryDirectory() as scratch:
        model, served, cache = (Path(scratch, name) for name in ["model", "served", "cache"])
        write_synthetic("chatterbox-turbo", model, miniature=True)
        (model / FILE).unlink()
        (served / PUBLISHED_AT).mkdir(parents=True)
        shutil.copy(WEIGHTS, served / PUBLISHED_AT)
        request = {"text": "Hello there.", "seed": 1, "maxFrames": 40, "normalize": False}
        with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=served)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            local = {"BREEZE_GITHUB_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}
            with patch.dict(os.environ, local):
                plain, marked = synthesize(
                    model, [request | {"watermark": False}, request], cacheDir=str(cache), threads=1
                )
            server.shutdown()
        others = synthesize(
            model, [request, request | {"watermark": str(WEIGHTS)}], cacheDir=str(cache), offline=True, threads=1
        )
    decibels = agreement(makers_change(plain.samples), marked.samples - plain.samples)
    is_same = all(np.array_equal(marked.samples, other.samples) for other in others)
    print(
        f"  a model's speech, with downloaded weights: {decibels:.1f} dB; from the cache or a path the same: {is_same}"
    )
    return is_same and decibels > LEAST_DECIBELS


def check() -> bool:
    print("watermark", flush=True)
    return all([is_detected_in_speech(), outlasts_changes(), is_downloaded_and_applied()])


if __name__ == "__main__":
    raise SystemExit(not check())
