"""Times a Breeze frame in the modules of transformers, in BF16, and the card's ceilings. Prints JSON.

Usage: baseline.py CHECKPOINT. Only its config.json is read: the weights are random.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from breeze.language_model import settings_of
from torch import Tensor, nn
from transformers import CsmDepthDecoderConfig, CsmDepthDecoderForCausalLM, Qwen3Config, Qwen3Model

# In the middle of a ten-second utterance.
BACKBONE_POSITION = 128
BACKBONE_CAPACITY = 256


class Stepper:
    """A model's layers on a cache at fixed addresses, which a CUDA graph needs."""

    def __init__(self, model: nn.Module, capacity: int) -> None:
        config, self.model, self.places = model.config, model, torch.arange(capacity)
        shape = (len(model.layers), 2, 1, config.num_key_value_heads, capacity, config.head_dim)
        self.cache, self.positions = torch.randn(shape), self.places[:1]

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: object) -> tuple[Tensor, Tensor]:
        all_keys, all_values = self.cache[layer]
        return all_keys.index_copy_(2, self.positions, keys), all_values.index_copy_(2, self.positions, values)

    def step(self, rows: Tensor, start: int) -> Tensor:
        self.positions = self.places[start : start + rows.shape[1]]
        mask = (self.places <= self.positions[:, None])[None, None]
        angles = self.model.rotary_emb(rows, self.positions[None])
        for layer in self.model.layers:
            rows = layer(rows, attention_mask=mask, position_embeddings=angles, past_key_values=self)
        return self.model.norm(rows[:, -1:])


def make_frame(config: dict) -> Callable[[], Tensor]:
    """Greedy, which spares it the cost of sampling."""
    backbone = Qwen3Model(Qwen3Config(**settings_of(config["backbone_config"]), vocab_size=1))
    depth = CsmDepthDecoderForCausalLM(CsmDepthDecoderConfig(**settings_of(config["depth_decoder_config"])))
    codebooks, stride = config["num_codebooks"], config["audio_vocab_size"]
    outer, inner = Stepper(backbone, BACKBONE_CAPACITY), Stepper(depth.model, codebooks)
    head, row = nn.Linear(config["hidden_size"], stride, bias=False), torch.randn(1, 1, config["hidden_size"])

    def frame() -> Tensor:
        hidden = outer.step(row, BACKBONE_POSITION)
        code = head(hidden).argmax(-1)
        for index in range(codebooks - 1):
            rows = depth.model.embed_tokens(code + index * stride)
            rows, start = (torch.cat([hidden, rows], 1), 0) if index == 0 else (rows, index + 1)
            state = inner.step(depth.model.inputs_embeds_projector(rows), start)
            code = (state @ depth.codebooks_head.weight[index]).argmax(-1)
        return code

    return frame


def milliseconds(work: Callable[[], object], rounds: int = 9) -> float:
    times = []
    for _ in range(2 + rounds):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return statistics.median(times[2:])


@torch.no_grad()
def main() -> None:
    torch.set_default_device("cuda")
    memory, matrix = torch.randn(1 << 30), torch.randn(8192, 8192)
    figures = {
        "bytesPerSecond": 1000 * memory.nbytes / milliseconds(memory.sum),
        "operationsPerSecond": 1000 * 2 * len(matrix) ** 3 / milliseconds(lambda: matrix @ matrix),
    }
    torch.set_default_dtype(torch.bfloat16)
    frame = make_frame(json.loads((Path(sys.argv[1]) / "config.json").read_text()))
    figures["eagerFrame"] = milliseconds(frame)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        frame()
    figures["graphFrame"] = milliseconds(graph.replay)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
