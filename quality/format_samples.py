"""Writes the tiny files in src/weights/formats/samples with each format's own Python package, for the Rust tests to read.

Needs gguf, onnx, safetensors and numpy. Unless it says otherwise, a tensor holds `ramp`, which every type keeps exact.
"""

import json
import math
from pathlib import Path

import gguf
import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file
from seeded import seeded

SAMPLES = Path(__file__).parent.parent / "src" / "weights" / "formats" / "samples"


def ramp(*shape: int, dtype: DTypeLike = np.float32) -> NDArray:
    """-2, -1, 0, 1 and so on."""
    return (np.arange(math.prod(shape)) - 2).reshape(shape).astype(dtype)


def write_gguf() -> None:
    """Keys are added in sorted order, as the Rust writer stores them, so that the two files can be compared whole."""
    writer = gguf.GGUFWriter(SAMPLES / "sample.gguf", "sample")
    writer.add_bool("sample.flag", True)
    writer.add_int32("sample.offset", -7)
    writer.add_array("sample.rates", [8, 5, 4])
    writer.add_float32("sample.scale", 0.25)
    writer.add_uint32("sample.size", 2048)
    writer.add_array("sample.tokens", ["a", "", "语音"])
    writer.add_array("sample.weights", [0.5, -1.5])
    writer.add_tensor("f32", ramp(2, 3))
    writer.add_tensor("f16", ramp(2, 1, 5, dtype=np.float16))
    writer.add_tensor("i32", ramp(3, dtype=np.int32))
    for kind, values in [("BF16", ramp(2, 4)), ("Q8_0", seeded(1, "q8_0", (2, 64), 0, 1))]:
        ggml_type = gguf.GGMLQuantizationType[kind]
        writer.add_tensor(kind.lower(), gguf.quantize(values, ggml_type), raw_dtype=ggml_type)
    finish(writer)

    writer = gguf.GGUFWriter(SAMPLES / "widths.gguf", "sample")
    writer.add_custom_alignment(8)
    for width in ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float64"]:
        getattr(writer, f"add_{width}")(width, 100)
    writer.add_uint64("large", 1 << 40)
    writer.add_tensor("first", ramp(1))
    writer.add_tensor("second", ramp(3, dtype=np.int64))
    finish(writer)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_onnx() -> None:
    initializers = []
    for kind in ["FLOAT", "FLOAT16", "BFLOAT16", "DOUBLE", "INT8", "INT16", "INT32", "INT64"]:
        data_type = getattr(TensorProto, kind)
        values = ramp(2, 3, dtype=helper.tensor_dtype_to_np_dtype(data_type))
        initializers.append(numpy_helper.from_array(values, f"raw.{kind}"))
        initializers.append(helper.make_tensor(f"listed.{kind}", data_type, (2, 3), values))
    nodes = [
        helper.make_node("Constant", [], ["constant"], value=numpy_helper.from_array(ramp(2, 3))),
        helper.make_node("Identity", ["raw.FLOAT"], ["alias"]),
        helper.make_node("Conv", ["x", "alias"], ["hidden"], "/conv", strides=[2, 1], group=3),
        helper.make_node("LeakyRelu", ["hidden"], ["active"], "/relu", alpha=0.125),
        helper.make_node("Add", ["active", "hidden"], ["y"], "/add"),
    ]
    x, weight, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ["x", "raw.FLOAT", "y"])
    onnx.save(
        helper.make_model(helper.make_graph(nodes, "sample", [x, weight], [y], initializers)), SAMPLES / "sample.onnx"
    )


def write_safetensors() -> None:
    bfloat16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
    shards = {
        "floats.safetensors": [np.float64, np.float32, np.float16, bfloat16],
        "integers.safetensors": [np.int64, np.int32, np.int16, np.int8],
    }
    weight_map = {}
    for file_name, dtypes in shards.items():
        tensors = {np.dtype(dtype).name: ramp(2, 3, dtype=dtype) for dtype in dtypes}
        save_file(tensors, SAMPLES / file_name, metadata={"format": "pt"})
        weight_map |= dict.fromkeys(tensors, file_name)
    (SAMPLES / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}, indent=2) + "\n")


if __name__ == "__main__":
    SAMPLES.mkdir(exist_ok=True)
    write_gguf()
    write_onnx()
    write_safetensors()
