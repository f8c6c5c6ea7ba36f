"""Makes a multi-speaker voice from a published single-speaker one, so that ONNX Runtime can judge speaker conditioning.

The layers are those that VITS adds for speakers, with seeded weights and under the names of its PyTorch modules.
"""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from piper.voice import Voice
from seeded import seeded

SPEAKERS = {"north": 2, "south": 0, "west": 1}
EMBEDDING_WIDTH = 512
WAVENET_LAYERS = 4


class Grafter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.nodes = list(graph.node)
        self.sizes = {tensor.name: tensor.dims[0] for tensor in graph.initializer if tensor.dims}

    def constant(self, name: str, values: np.ndarray) -> str:
        self.graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def embed(self) -> None:
        # Single-speaker exports give the phoneme table the name of the missing speaker input.
        next(tensor for tensor in self.graph.initializer if tensor.name == "sid").name = "enc_p.emb.weight"
        next(node for node in self.nodes if "sid" in node.input).input[0] = "enc_p.emb.weight"
        self.graph.input.append(helper.make_tensor_value_info("sid", TensorProto.INT64, ["batch_size"]))
        table = self.constant("emb_g.weight", seeded(1, "emb_g", (len(SPEAKERS), EMBEDDING_WIDTH), 0, 1))
        self.nodes[:0] = [
            helper.make_node("Gather", [table, "sid"], ["embedding"]),
            helper.make_node("Unsqueeze", ["embedding", self.constant("last_axis", np.array([-1]))], ["speaker"]),
        ]

    def condition(self, name: str, layers: list[str]) -> None:
        """Projects the speaker once, and adds an equal share of the channels to the output of each layer."""
        outputs = sum(self.sizes[f"{layer}.bias"] for layer in layers)
        # The exporter renames a weight that it folds, but not the bias.
        weight = self.constant(
            f"onnx::Conv_{name}", seeded(1, name, (outputs, EMBEDDING_WIDTH, 1), 0, 0.1 / EMBEDDING_WIDTH**0.5)
        )
        bias = self.constant(f"{name}.bias", seeded(2, name, (outputs,), 0, 0.02))
        shares = [f"{layer}.share" for layer in layers]
        self.nodes[2:2] = [
            helper.make_node("Conv", ["speaker", weight, bias], [name], kernel_shape=[1]),
            helper.make_node("Split", [name], shares, axis=1),
        ]
        for layer, share in zip(layers, shares, strict=True):
            index, node = next((index, node) for index, node in enumerate(self.nodes) if f"{layer}.bias" in node.input)
            self.nodes.insert(index + 1, helper.make_node("Add", [layer, share], [node.output[0]]))
            node.output[0] = layer


def graft_speakers(voice: Voice, path: Path) -> Voice:
    model = onnx.load(voice.path)
    grafter = Grafter(model.graph)
    grafter.embed()
    grafter.condition("dp.cond", ["dp.pre"])
    for wavenet in (f"flow.flows.{index}.enc" for index in (0, 2, 4, 6)):
        grafter.condition(f"{wavenet}.cond_layer", [f"{wavenet}.in_layers.{index}" for index in range(WAVENET_LAYERS)])
    grafter.condition("dec.cond", ["dec.conv_pre"])
    model.graph.ClearField("node")
    model.graph.node.extend(grafter.nodes)
    onnx.save(model, path)
    settings = voice.settings | {"num_speakers": len(SPEAKERS), "speaker_id_map": SPEAKERS}
    Path(f"{path}.json").write_text(json.dumps(settings), encoding="utf-8")
    return Voice(path)
