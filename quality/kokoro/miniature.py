"""Narrows the published graph to the miniature checkpoint, so that ONNX Runtime can judge that too.

A synthetic checkpoint has only the nodes that hold weights, under their real names. Its weights replace those of the
published graph, and the widths that the exporter wrote into other nodes shrink to match.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper


def narrowed(published: Path, miniature: Path) -> onnx.ModelProto:
    model, donor = onnx.load(published), onnx.load(miniature).graph
    graph = model.graph
    originals = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in donor.initializer}
    donors = {node.name: node for node in donor.node}
    style = weights[donors["/decoder/decoder/encode/norm1/fc/Gemm"].input[1]].shape[1]
    divisor = graph.input[1].type.tensor_type.shape.dim[1].dim_value // (2 * style)

    def narrow(width: int) -> int:
        """The decoder's widths count two curves as well, and twice that in a norm's projection."""
        extra = width % 8
        return width if not 64 <= width <= 4096 else (width - extra) // divisor + extra

    def replacement(node: onnx.NodeProto, position: int) -> NDArray:
        name = node.input[position]
        original, given = originals[name], donors[node.name].input if node.name in donors else []
        if position < len(given) and given[position] in weights:
            return weights[given[position]].astype(original.dtype)
        if name in weights:
            return weights[name]
        if "Reciprocal" in name:
            # The gain of a Snake, whose frequency is three nodes upstream.
            product = producers[producers[producers[node.input[1]].input[0]].input[0]]
            return 1 / weights[product.input[0]]
        if node.op_type in ("Slice", "Concat") and original.dtype == np.int64 and original.size == 1:
            return np.full_like(original, narrow(original.item()))
        if node.op_type in ("LSTM", "LayerNormalization"):
            return original[..., : narrow(original.shape[-1])]
        return original

    producers = {output: node for node in graph.node for output in node.output}
    inputs = [(node, at) for node in graph.node for at, name in enumerate(node.input) if name in originals]
    # ALBERT's repeats share the weights of the first.
    shared = {node.input[at]: replacement(node, at) for node, at in inputs if node.name in donors}
    shared = {name: values for name, values in shared.items() if values.size > 1}
    replaced = [shared[node.input[at]] if node.input[at] in shared else replacement(node, at) for node, at in inputs]
    graph.ClearField("initializer")
    for (node, at), values in zip(inputs, replaced, strict=True):
        node.input[at] = f"{node.name}:{at}"
        graph.initializer.append(numpy_helper.from_array(values, node.input[at]))
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.name in ("hidden_size", "group"):
            attribute.i = narrow(attribute.i)
    graph.ClearField("value_info")
    graph.input[1].type.tensor_type.shape.dim[1].dim_value = 2 * style
    return model
