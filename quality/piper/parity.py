"""Compares Piper with ONNX Runtime on the same files, and the miniature with transformers' VitsModel."""

import argparse
import base64
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from piper.graft import SPEAKERS, graft_speakers
from piper.vits import Vits
from piper.voice import Voice, download

from engine import ROOT, agreement, synthesize, write_synthetic

LEAST_DECIBELS = {"exactMath": 50, "default": 50, "fastMath": 30}
SEEDS = 200
MOST_STANDARD_ERRORS = 3.5
SAMPLES_PER_FRAME = 256
FIXTURE = ROOT / "__test__" / "fixtures" / "piper" / "expected.json"

VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"]
SHORT = "ɡˈʊd mˈɔːnɪŋ."
QUESTION = "kʊd juː ɹɪpˈiːt ðˈat, plˈiːz?"
LONG = (
    "ɐ nˈaɹəʊ pˈaθ lˈiːdz θɹuː ðə fˈɒɹɪst and dˌaʊn tə ðə ɹˈɪvə, wˌeə θˈɪk fˈɒɡ kˈʌvəz ðə vˈali; "
    "bˌʌt ðə tʃˈɪldɹən jˈuːʒuːəli ɛndʒˈɔɪ ðə vjˈuː fɹʌm ðɪ ˈəʊld wˈʊdən bɹˈɪdʒ!"
)
REQUESTS = [
    {"text": "a"},
    {"text": SHORT},
    {"text": LONG},
    {"text": QUESTION, "speed": 1.4},
    {"text": SHORT, "speed": 0.6},
]

Request = dict[str, Any]


@dataclass
class Subject:
    name: str
    model: str | Path
    reference: Callable[..., NDArray]
    requests: list[Request]
    in_fixture: bool = True


def on_onnx_runtime(voice: Voice) -> Callable[..., NDArray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(voice.path, options, providers=["CPUExecutionProvider"])
    return lambda **request: session.run(None, voice.inputs(**request))[0].ravel()


def subjects(scratch: Path) -> list[Subject]:
    voices = {name: Voice(download(name)) for name in VOICES}
    grafted = graft_speakers(voices[VOICES[0]], scratch / "grafted.onnx")
    grafted_requests = [
        {"text": text, "voice": name} for name, text in zip(SPEAKERS, [LONG, SHORT, SHORT], strict=True)
    ]
    write_synthetic("piper", scratch / "miniature", miniature=True)
    miniature = Voice(scratch / "miniature" / "synthetic.onnx")
    miniature_requests = [{"text": QUESTION, "voice": name} for name in miniature.settings["speaker_id_map"]]
    return [
        *(Subject(name, f"piper/{name}", on_onnx_runtime(voice), REQUESTS) for name, voice in voices.items()),
        Subject("grafted speakers", grafted.path, on_onnx_runtime(grafted), grafted_requests, in_fixture=False),
        Subject("miniature", miniature.path, Vits(miniature), miniature_requests),
    ]


def report(passed: bool, line: str) -> bool:
    print(f"{'ok  ' if passed else 'FAIL'} {line}", flush=True)
    return passed


def compare_samples(subject: Subject, load: dict[str, Any], math: str) -> list[bool]:
    requests = [request | {"phonemes": True, "temperature": 0} for request in subject.requests]
    results, load = [], load if math == "default" else load | {math: True}
    for request, speech in zip(subject.requests, synthesize(subject.model, requests, **load), strict=True):
        expected = subject.reference(**request)
        decibels = agreement(expected, speech.samples)
        case = " ".join(f"{key}={value}" for key, value in (request | {"text": request["text"][:13]}).items())
        lengths = f"{speech.samples.size:6} of {expected.size:6} samples"
        line = f"{subject.name:21} {math:9} {decibels:5.1f} dB, {lengths}, {case}"
        results.append(report(decibels >= LEAST_DECIBELS[math], line))
    return results


def compare_noise(subject: Subject, load: dict[str, Any]) -> list[bool]:
    """The two draw different numbers, so only distributions can agree.

    Length shows the duration predictor's noise, and level the prior's too.
    """
    requests = [{"text": SHORT, "phonemes": True, "seed": seed} for seed in range(SEEDS)]
    ours = [speech.samples for speech in synthesize(subject.model, requests, **load)]
    theirs = [subject.reference(text=SHORT, temperature=1) for _ in range(SEEDS)]
    measures = {
        "frames": lambda clip: clip.size / SAMPLES_PER_FRAME,
        "level (dB)": lambda clip: 20 * np.log10(clip.std()),
    }
    results = []
    for name, measure in measures.items():
        values = np.array([[measure(clip) for clip in side] for side in (ours, theirs)])
        spreads = np.abs(values - np.median(values, axis=1, keepdims=True))
        for statistic, terms in [("mean", values), ("mean deviation", spreads)]:
            first, second = terms.mean(axis=1)
            errors = abs(first - second) / np.sqrt(terms.var(axis=1, ddof=1).sum() / SEEDS)
            line = f"{subject.name:21} {statistic} of {name}: {first:.2f} against {second:.2f}"
            results.append(report(errors <= MOST_STANDARD_ERRORS, f"{line}, {errors:.1f} standard errors apart"))
    return results


def probes(samples: NDArray) -> NDArray:
    """The first and last sample of each frame. Windows join between frames, so this sees every join."""
    return samples.reshape(-1, SAMPLES_PER_FRAME)[:, [0, -1]]


def write_fixture(subjects: list[Subject]) -> None:
    def case(subject: Subject, request: Request) -> dict[str, Any]:
        samples = subject.reference(**request)
        encoded = base64.b64encode(probes(samples).astype("<f4").tobytes()).decode()
        return {"request": request, "length": samples.size, "probes": encoded}

    cases = {
        subject.name: [case(subject, request) for request in subject.requests]
        for subject in subjects
        if subject.in_fixture
    }
    FIXTURE.parent.mkdir(parents=True, exist_ok=True)
    FIXTURE.write_text(json.dumps(cases, indent=2, ensure_ascii=False) + "\n", encoding="utf-8", newline="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-fixture", action="store_true", help="save the references' results for npm test")
    parser.add_argument("--threads", type=int, default=1, help="this engine's threads (default: %(default)s)")
    arguments = parser.parse_args()
    onnxruntime.set_seed(1)
    with tempfile.TemporaryDirectory() as scratch:
        chosen = subjects(Path(scratch))
        if arguments.write_fixture:
            write_fixture(chosen)
            return 0
        load = {"device": "cpu", "threads": arguments.threads}
        results = []
        for subject in chosen:
            # What is converted from a scratch file must not stay in the user's cache.
            cache = {"cacheDir": scratch} if isinstance(subject.model, Path) else {}
            for math in LEAST_DECIBELS:
                results += compare_samples(subject, load | cache, math)
        # The default voice has less than half as much noise in its durations.
        results += compare_noise(chosen[VOICES.index("en_US-john-medium")], load)
    print(f"{sum(results)} of {len(results)} comparisons pass")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
