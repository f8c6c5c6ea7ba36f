"""Saves one tiny voice in each format that is read, for the Rust tests: __test__/fixtures/chatterbox/voices."""

from pathlib import Path

import numpy as np
import torch
from chatterbox.models.t3.modules.cond_enc import T3Cond
from chatterbox.tts import Conditionals
from safetensors.numpy import save_file

SAMPLES = Path(__file__).parents[2] / "__test__" / "fixtures" / "chatterbox" / "voices"


def ramp(count: int) -> torch.Tensor:
    return torch.arange(count)[None] / 4


def main() -> None:
    (SAMPLES / "folder").mkdir(parents=True, exist_ok=True)
    t3 = {"speaker_emb": ramp(256), "cond_prompt_speech_tokens": torch.tensor([[0, 6560, 7]])}
    # The makers' tokens are a slice and their spectrogram is a transposed view, and both are saved as such.
    mel = ramp(240).reshape(1, 3, 80).mT.contiguous().mT
    s3gen = {"prompt_token": torch.tensor([[5, 9]])[:, :1], "prompt_feat": mel, "embedding": ramp(192)}
    voice = Conditionals(T3Cond(**t3), s3gen | {"prompt_token_len": torch.tensor([1]), "prompt_feat_len": None})
    voice.save(SAMPLES / "conds.pt")
    # Speaking turns the tokens into floats.
    voice.gen["prompt_token"] = voice.gen["prompt_token"].float()
    voice.save(SAMPLES / "spoken.pt")

    arrays = {name: np.ascontiguousarray(tensor[0].numpy()) for name, tensor in (t3 | s3gen).items()}
    for name, array in arrays.items():
        np.save(SAMPLES / "folder" / name, array.astype(np.int32) if "token" in name else array)
    names = ["speaker", "t3_tokens", "flow_tokens", "mel", "x_vector"]
    ours = {name: array.astype(np.float32) for name, array in zip(names, arrays.values(), strict=True)}
    save_file(ours, SAMPLES / "version-1.voice", metadata={"chatterbox-voice": "1"})


if __name__ == "__main__":
    main()
