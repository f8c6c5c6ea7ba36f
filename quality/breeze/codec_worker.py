"""The makers' codec from qwen-tts, which needs transformers 4 and so a process of its own.

Each line of standard input is `{"samples": [...]}` or `{"frames": [[...]]}`, and is answered with the other.
"""

import importlib
import importlib.util
import json
import sys
import types
from pathlib import Path

import torch
from safetensors.torch import load_file

# What a checkpoint may leave out, since inference never reads it.
UNUSED = (".initialized", "rvq_first.input_proj.weight", "rvq_rest.input_proj.weight")


def load(folder: Path) -> torch.nn.Module:
    # Imported as a package by itself, the codec needs none of the wheel's other dependencies.
    package = types.ModuleType("codec")
    package.__path__ = [str(Path(importlib.util.find_spec("qwen_tts").origin).parent / "core" / "tokenizer_12hz")]
    sys.modules["codec"] = package
    module = importlib.import_module("codec.modeling_qwen3_tts_tokenizer_v2")
    config = module.Qwen3TTSTokenizerV2Config(**json.loads((folder / "config.json").read_text()))
    model = module.Qwen3TTSTokenizerV2Model(config).eval()
    missing, unexpected = model.load_state_dict(load_file(folder / "model.safetensors"), strict=False)
    wrong = [name for name in missing if not name.endswith(UNUSED)] + unexpected
    if wrong:
        sys.exit(f"The checkpoint and the makers' codec disagree on {wrong}")
    return model


@torch.inference_mode()
def main() -> None:
    model = load(Path(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        if "samples" in request:
            samples = torch.tensor([request["samples"]])
            answer = model.encode(samples, torch.ones_like(samples, dtype=torch.long)).audio_codes[0]
        else:
            answer = model.decoder(torch.tensor(request["frames"]).T[None]).flatten()
        print(json.dumps(answer.tolist()), flush=True)


if __name__ == "__main__":
    main()
