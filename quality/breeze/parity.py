"""Runs transformers and qwen-tts on the synthetic miniature, and compares this engine's speech with theirs.

It also checks the results of each stage that the Rust tests read, and with --update writes them anew.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from language_model import LanguageModel
from numpy.typing import NDArray
from results import irregular, is_alike, thinned

from engine import ROOT, agreement, synthesize, write_synthetic

HERE = Path(__file__).parent
EXPECTED = ROOT / "__test__" / "fixtures" / "breeze" / "expected.json"
LEAST_DECIBELS = 80
CLIP_SAMPLES = 47_001

TEXTS = [
    "[S0]<ins_bos>a  low voice<ins_eos>the <end_of_image>tea is at ten, 你好",
    "",
    "  eeeee tttt\n\n\nte<b>at<b <ins_eos[S9][S10]",
    "▁é 🦊\t\0<0x41><unk>",
]
REFERENCE = {"text": "this is the voice"}
CASES = {
    "plain": ("the sea is near the station", {"maxFrames": 10}),
    "design": ("hello (sigh) there", {"instruction": "a slow old man", "guidance": 4, "maxFrames": 6}),
    "clone": ("再见, see it soon", {"reference": REFERENCE, "maxFrames": 6}),
    "direction": ("one more time", {"reference": REFERENCE, "instruction": "angry", "guidance": 2.5, "maxFrames": 6}),
    "unguided": ("one more time", {"reference": REFERENCE, "instruction": "angry", "maxFrames": 3}),
}
# The recording's words, the text that the model is then given, and the option keepAcoustic.
CONVERSIONS = [("say it again", "say it again", 0), ("say it again", "say it again", 2), ("", "The weather was.", 1)]


def made_up_frames(count: int) -> list[list[int]]:
    index = np.arange(16 * count)
    return ((index**2 + 7 * index) % 251).reshape(count, 16).tolist()


@contextmanager
def codec_of(checkpoint: Path) -> Iterator[Callable[..., list]]:
    """Installs the codec's packages apart on first use, unless BREEZE_CODEC_PACKAGES names a folder with them."""
    packages = Path(os.environ.get("BREEZE_CODEC_PACKAGES", ROOT / ".venv" / "breeze-codec"))
    if not packages.exists():
        install = ["install", "--quiet", "--no-deps", "--target", packages, "-r", HERE / "requirements-codec.txt"]
        subprocess.check_call([sys.executable, "-m", "pip", *install])
    command = [sys.executable, HERE / "codec_worker.py", checkpoint / "audio_tokenizer"]
    environment = {**os.environ, "PYTHONPATH": str(packages)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as worker:

        def ask(**request: list) -> list:
            print(json.dumps(request), file=worker.stdin, flush=True)
            return json.loads(worker.stdout.readline())

        yield ask


def stages(model: LanguageModel, codec: Callable[..., list]) -> dict[str, Any]:
    """The inputs are those of src/models/breeze/tests.rs."""
    rows = torch.from_numpy(irregular(64 * 132)).reshape(132, 64)
    states = model.hidden_states(rows)
    return {
        "tokens": [[text, model.tokens(text)] for text in TEXTS],
        "text": thinned(model.text_rows(TEXTS[0])),
        "backbone": thinned(states[[start + step for step in range(7) for start in (125, 2)]]),
        "depth": thinned(model.depth_logits(rows[0], made_up_frames(1)[0][:15])),
        "vocoder": thinned(codec(frames=made_up_frames(40))),
    }


def conversions(model: LanguageModel, codec: Callable[..., list], clip: list) -> Iterator[dict[str, Any]]:
    """The Rust tests compare these code for code."""
    source = codec(samples=irregular(CLIP_SAMPLES)[::-1][:20_000].tolist())
    for words, text, kept in CONVERSIONS:
        frames = model.convert(model.voice_rows(REFERENCE["text"], clip), text, source, 1 + kept)
        results = {"codes": np.ravel(frames).tolist(), "samples": thinned(codec(frames=frames), 50)}
        yield {"text": words, "options": {"keepAcoustic": kept}, **results}


def engine_speech(checkpoint: Path) -> list[NDArray[np.float32]]:
    clip = checkpoint / "clip.wav"
    with wave.open(str(clip), "wb") as writer:
        writer.setparams((1, 4, 24_000, 0, "NONE", ""))
        writer.writeframes((irregular(CLIP_SAMPLES).astype(np.float64) * (2**31 - 1)).astype("<i4").tobytes())
    requests = [{"text": text, **options, "temperature": 0, "normalize": False} for text, options in CASES.values()]
    for request in requests:
        if "reference" in request:
            request["reference"] = {**REFERENCE, "audio": str(clip)}
    loading = {"quantization": "f32", "cacheDir": str(checkpoint / "cache"), "device": "cpu", "threads": 1}
    return [speech.samples for speech in synthesize(checkpoint, requests, exactMath=True, **loading)]


@torch.inference_mode()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true")
    update = parser.parse_args().update
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder)
        write_synthetic("breeze", checkpoint, miniature=True)
        with codec_of(checkpoint) as codec:
            model = LanguageModel(checkpoint)
            clip = codec(samples=irregular(CLIP_SAMPLES).tolist())
            expected = {**stages(model, codec), "clip": np.ravel(clip).tolist(), "cases": []}
            expected["conversions"] = [*conversions(model, codec, clip)]
            decibels = []
            for (name, (text, options)), ours in zip(CASES.items(), engine_speech(checkpoint), strict=True):
                frames = model.generate(text, options, clip)
                samples = np.array(codec(frames=frames), np.float32)
                decibels.append(agreement(samples, ours))
                print(f"{name:10} {len(frames):2} frames  peak {np.abs(samples).max():.2f}  {decibels[-1]:6.1f} dB")
                results = {"codes": np.ravel(frames).tolist(), "samples": thinned(samples)}
                expected["cases"].append({"name": name, "text": text, "options": options, **results})
    if update:
        EXPECTED.write_text(json.dumps(expected, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")
    is_current = is_alike(expected, json.loads(EXPECTED.read_text(encoding="utf-8")))
    print(f"{EXPECTED.relative_to(ROOT)} {'matches' if is_current else 'DIFFERS FROM'} the reference")
    return int(not is_current or min(decibels) < LEAST_DECIBELS)


if __name__ == "__main__":
    sys.exit(main())
