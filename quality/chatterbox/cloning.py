"""Clones a clip with the makers' code and with this engine, on a synthetic checkpoint, and compares the voices."""

from pathlib import Path
from types import MethodType, SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import soundfile
import torch
from chatterbox.models.s3gen import s3gen, xvector
from chatterbox.models.voice_encoder.config import VoiceEncConfig
from chatterbox.models.voice_encoder.voice_encoder import VoiceEncoder
from numpy.typing import NDArray
from oracle import ENTRY_POINTS, HEAD_SIZE, count, quiet
from results import irregular
from s3tokenizer.model_v2 import ModelConfig, S3TokenizerV2
from safetensors.numpy import load_file as load_arrays
from safetensors.torch import load_file

from engine import create_voice, synthesize

RATE = 24_000
SPEECH = "A clip of real speech has pauses, breaths and hisses. It runs well past the part that the prompts keep. " * 3
# The largest relative errors, and shares of tokens that differ. A clip at another rate first passes through a resampler
# that is like the makers' but not the same, and a token at the edge of a rounding may then flip.
TOLERANCES = {"mel": 1e-4, "x_vector": 1e-4, "speaker": 1e-4}
BOUNDS = {
    "made-up clip": TOLERANCES | {"flow_tokens": 0, "t3_tokens": 0},
    "speech at 22 kHz": TOLERANCES | {"flow_tokens": 0.02, "t3_tokens": 0.02},
}

Voice = dict[str, NDArray]


def made_up_clip() -> NDArray[np.float32]:
    """Syllables of a gliding buzz and hiss, between quiet ends. __test__/chatterbox-voices.test.js makes the same."""
    time = np.arange(157_300) / RATE
    phase = 2 * np.pi * (140 * time + 9 * np.sin(3 * time))
    buzz = sum(np.sin(k * phase) * (1 + np.sin(k + 5 * time * np.sqrt(k))) / k for k in range(1, 21))
    loudness = np.where((time > 0.4) & (time < 6.1), 0.02 + np.sin(7 * time) ** 2, 0.01)
    return (0.1 * loudness * (buzz + 0.2 * irregular(time.size))).astype(np.float32)


def weights(path: Path, prefix: str = "") -> dict[str, torch.Tensor]:
    tensors = torch.load(path, mmap=True) if path.suffix == ".pt" else load_file(path)
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def loaded(module: torch.nn.Module, tensors: dict[str, torch.Tensor]) -> torch.nn.Module:
    module.load_state_dict(tensors)
    return module.eval()


def voice_encoder(tensors: dict[str, torch.Tensor]) -> torch.nn.Module:
    config = VoiceEncConfig()
    config.ve_hidden_size = tensors["proj.weight"].shape[1]
    return loaded(VoiceEncoder(config), tensors)


def speech_tokenizer(tensors: dict[str, torch.Tensor]) -> torch.nn.Module:
    width, layers = len(tensors["encoder.conv1.bias"]), count(tensors, r"mlp_ln\.bias")
    config = ModelConfig(n_audio_state=width, n_audio_head=width // HEAD_SIZE, n_audio_layer=layers)
    with patch.object(S3TokenizerV2.__init__, "__defaults__", (config,)):
        return loaded(s3gen.S3Tokenizer(), tensors)


def cam_plus_plus(tensors: dict[str, torch.Tensor]) -> torch.nn.Module:
    growth, bottleneck, _ = tensors["xvector.block1.tdnnd1.cam_layer.linear_local.weight"].shape
    layers = [count(tensors, rf"block{block}\.tdnnd\d+\.linear1") for block in (1, 2, 3)]
    head = xvector.FCM(m_channels=len(tensors["head.conv1.weight"]))
    first = len(tensors["xvector.tdnn.linear.weight"])
    # The makers write the numbers of layers into their loop.
    depths = patch.object(xvector, "zip", lambda _layers, *others: zip(layers, *others, strict=True), create=True)
    with depths, patch.object(xvector, "FCM", lambda **_sizes: head):
        return loaded(xvector.CAMPPlus(growth_rate=growth, bn_size=bottleneck // growth, init_channels=first), tensors)


def makers_cloner(name: str, folder: Path) -> Any:  # noqa: ANN401
    """The variant's own class, with only the models that cloning runs."""
    entry_point, _, s3gen_file = ENTRY_POINTS[name]
    flow = SimpleNamespace(
        device="cpu",
        dtype=torch.float32,
        mel_extractor=s3gen.mel_spectrogram,
        tokenizer=speech_tokenizer(weights(folder / s3gen_file, "tokenizer.")),
        speaker_encoder=cam_plus_plus(weights(folder / s3gen_file, "speaker_encoder.")),
    )
    flow.embed_ref = MethodType(s3gen.S3Token2Mel.embed_ref, flow)
    t3 = SimpleNamespace(hp=SimpleNamespace(speech_cond_prompt_len=375 if name.endswith("turbo") else 150))
    with patch("perth.PerthImplicitWatermarker"):
        cloner = entry_point(t3, flow, voice_encoder(weights(next(folder.glob("ve.*")))), None, "cpu")
    # Under NumPy 2, which the makers do not use, Turbo's gain would turn the clip into doubles.
    cloner.norm_loudness = lambda *clip: entry_point.norm_loudness(cloner, *clip).astype(np.float32)
    return cloner


def makers_voice(cloner: Any, clip: Path) -> Voice:  # noqa: ANN401
    with quiet():
        cloner.prepare_conditionals(clip)
    t3, flow = cloner.conds.t3, cloner.conds.gen
    parts = {"speaker": t3.speaker_emb, "t3_tokens": t3.cond_prompt_speech_tokens, "flow_tokens": flow["prompt_token"]}
    parts |= {"mel": flow["prompt_feat"], "x_vector": flow["embedding"]}
    return {name: tensor[0].numpy() for name, tensor in parts.items()}


def difference(name: str, expected: NDArray, actual: NDArray) -> float:
    if expected.shape != actual.shape:
        return np.inf
    if name.endswith("tokens"):
        return float(np.mean(expected != actual))
    return float(np.linalg.norm(expected - actual) / np.linalg.norm(expected))


def check(name: str, folder: Path) -> tuple[bool, dict[str, Any]]:
    """Whether the voices agree, and the makers' voice of the made-up clip."""
    [speech] = synthesize("piper", [{"text": SPEECH, "seed": 1}], threads=1)
    clips = dict(zip(BOUNDS, [(made_up_clip(), RATE), (speech.samples, speech.sample_rate)], strict=True))
    cloner, passed, voices = makers_cloner(name, folder), True, []
    for label, (samples, rate) in clips.items():
        soundfile.write(folder / "clip.wav", samples, rate, subtype="FLOAT")
        create_voice(folder, folder / "clip.wav", folder / "clip.voice", folder / "cache")
        expected, actual = makers_voice(cloner, folder / "clip.wav"), load_arrays(folder / "clip.voice")
        errors = {part: difference(part, expected[part], actual[part]) for part in BOUNDS[label]}
        passed &= (agrees := all(error <= BOUNDS[label][part] for part, error in errors.items()))
        listed = ", ".join(f"{part} {error:.1e}" for part, error in errors.items())
        print(f"  voice of {label}: {listed}{'' if agrees else ' FAILS'}", flush=True)
        voices.append(expected)
    return passed, {part: values.tolist() if part.endswith("tokens") else values for part, values in voices[0].items()}
