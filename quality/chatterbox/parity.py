"""Runs the makers' package on synthetic checkpoints, and compares each stage of this engine with it.

On the miniatures it also checks the committed results that `npm test` reads, and with --update writes them anew.
"""

import argparse
import dataclasses
import json
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cloning
import conversion
import ipadic
import tokens
import torch
import watermark
from oracle import ENTRY_POINTS, SOUND_TOKENS, Oracle, quiet, without_noise
from results import irregular, is_alike, thinned
from torch import Tensor

from engine import ROOT, rust_test_passes, write_synthetic

EXPECTED = ROOT / "__test__" / "fixtures" / "chatterbox"
START, SPEECH_TOKENS = SOUND_TOKENS, SOUND_TOKENS + 2
MEL_BINS, SAMPLES_PER_FRAME = 80, 480
KEPT_VALUES = 100
CASES = {
    "chatterbox": [
        ("the sea is near the station", {"maxFrames": 12}),
        ("One more time; slowly...", {"maxFrames": 8, "exaggeration": 1.5, "guidance": 2, "repetitionPenalty": 2}),
    ],
    "chatterbox-multilingual": [("Où est la gare?", {"maxFrames": 12, "language": "fr"})],
    "chatterbox-turbo": [("well [laugh] see you soon", {"maxFrames": 12})],
}


def rows(width: int, count: int) -> Tensor:
    """As the makers' signals are: `[1, width, count]`."""
    return torch.from_numpy(irregular(width * count)).reshape(1, count, width).mT


def ids(count: int, limit: int) -> Tensor:
    return ((torch.arange(count) ** 2 * 7 + 3) % limit)[None]


def t3_logits(oracle: Oracle) -> Tensor:
    """After the prompt and after each of 12 given tokens: `[step, slot, token]`."""
    t3, slots = oracle.t3, 1 if oracle.is_turbo else 2
    voice = dataclasses.replace(oracle.model.conds.t3, emotion_adv=torch.full((1, 1, 1), 0.7))
    speech = torch.cat([torch.tensor([[START]]), ids(12, SOUND_TOKENS)], 1).repeat(slots, 1)
    text = ids(110, 500).repeat(slots, 1)
    x, _ = t3.prepare_input_embeds(t3_cond=voice, text_tokens=text, speech_tokens=speech, cfg_weight=slots - 1)
    if not oracle.is_turbo:
        # `inference` repeats the start token.
        x = torch.cat([x[:, :-12], x[:, -13:]], 1)
    return t3.speech_head(t3.tfmr(inputs_embeds=x).last_hidden_state[:, -13:]).transpose(0, 1)[..., :SPEECH_TOKENS]


def sampling(oracle: Oracle) -> dict[str, Any]:
    """The probabilities of the fourth draw from logits that never change."""

    def constant(x: Tensor) -> Tensor:
        logits = torch.full((oracle.t3.speech_head.out_features,), -torch.inf if oracle.is_turbo else -99.0)
        logits[:SOUND_TOKENS] = 8 * torch.from_numpy(irregular(SOUND_TOKENS)) - torch.arange(SOUND_TOKENS) / 128
        return logits.expand(*x.shape[:-1], -1)

    with patch.object(oracle.t3.speech_head, "forward", constant):
        draws, _ = oracle.likeliest("Hello.", 4, top_p=0.6)
    kept = draws[-1].nonzero()[:, 0]
    earlier = [int(draw.argmax()) for draw in draws[:-1]]
    return {"earlier": earlier, "tokens": kept.tolist(), "probabilities": draws[-1][kept]}


def flow_change(oracle: Oracle) -> Tensor:
    """How far the solver carries its noise."""
    frames, flow = 40, oracle.flow
    noise, known = rows(MEL_BINS, frames).flip(2), torch.nn.functional.pad(2 * rows(MEL_BINS, 13), (0, frames - 13))
    speaker = flow.spk_embed_affine_layer(torch.nn.functional.normalize(oracle.model.conds.gen["embedding"]))
    inputs = rows(MEL_BINS, frames), torch.ones(1, 1, frames), 2 if oracle.is_turbo else 10
    with patch.object(torch, "randn_like", lambda _like: noise), quiet():
        mel, _ = flow.decoder(*inputs, spks=speaker, cond=known, meanflow=oracle.is_turbo)
    return (mel - noise).mT


def results(oracle: Oracle, name: str) -> dict[str, Any]:
    """The inputs are those of src/models/chatterbox/tests/stages.rs."""
    flow, vocoder, mel = oracle.flow, oracle.vocoder, rows(MEL_BINS, 200)
    encoded, _ = flow.encoder(flow.input_embedding(ids(101, SOUND_TOKENS)), torch.tensor([101]))
    with without_noise():
        source, *_ = vocoder.m_source(vocoder.f0_upsamp(torch.tensor([[[150.0, 212.5, 3.0, 98.0]]])).mT)
    cases = []
    for text, options in CASES[name]:
        tokens, samples = oracle.greedy(text, options)
        cases.append({"text": text, "options": options, "tokens": tokens, "samples": samples})
    return {
        "t3": t3_logits(oracle),
        "sampling": sampling(oracle),
        "encoder": flow.encoder_proj(encoded),
        "estimator": flow_change(oracle),
        "pitch": vocoder.f0_predictor(mel),
        "source": source,
        "vocoder": vocoder.decode(mel, 0.1 * rows(1, 200 * SAMPLES_PER_FRAME)),
        "cases": cases,
    }


def as_json(found: dict[str, Any], kept_values: int) -> str:
    return json.dumps(found, ensure_ascii=False, separators=(",", ":"), default=lambda x: thinned(x, kept_values))


def is_current(path: Path, fresh: str, *, update: bool) -> bool:
    if update:
        path.write_text(fresh + "\n", encoding="utf-8")
    matches = is_alike(json.loads(fresh), json.loads(path.read_text(encoding="utf-8")), 1e-3)
    print(f"  {path.relative_to(ROOT)} {'matches' if matches else 'DIFFERS FROM'} the reference", flush=True)
    return matches


@torch.inference_mode()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=ENTRY_POINTS, action="append")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--update", action="store_true")
    choice.add_argument("--real-size", action="store_true")
    arguments, passed = parser.parse_args(), []
    for name in arguments.only or ENTRY_POINTS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_synthetic(name, folder, miniature=not arguments.real_size)
            oracle = Oracle(name, folder)
            found = results(oracle, name)
            (folder / "expected.json").write_text(as_json(found, sys.maxsize), encoding="utf-8")
            passed.append(rust_test_passes(name, folder, "a_checkpoint_agrees_with_fresh_results"))
            clones_alike, voice = cloning.check(name, folder)
            passed.append(clones_alike)
            converts_alike, converted = conversion.check(name, folder, oracle)
            passed.append(converts_alike)
            front = {
                "voice": voice,
                "conversion": converted,
                "text": tokens.results(name, folder),
                "watermark": watermark.results(folder),
            }
        if not arguments.real_size:
            for suffix, part in {"json": found, "front.json": front}.items():
                fresh = as_json(part, KEPT_VALUES)
                passed.append(is_current(EXPECTED / f"{name}.{suffix}", fresh, update=arguments.update))
    if not arguments.only:
        passed += [watermark.check(), rust_test_passes("kanji", Path(ipadic.DICDIR), "the_real_ipadic_gives")]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
