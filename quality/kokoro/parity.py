"""Compares each stage of Kokoro with ONNX Runtime on the published file.

The stages are not public, so this saves ONNX Runtime's results and has a Rust test compare them.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from kokoro.checkpoint import download, graph_inputs
from kokoro.miniature import narrowed
from numpy.typing import NDArray
from safetensors.numpy import save_file
from seeded import seeded

from engine import NODE, ROOT, write_synthetic

FIXTURES = ROOT / "__test__" / "fixtures" / "kokoro"
SPECTRUM = "/decoder/decoder/generator/Concat_3_output_0"
# Each with whether its channels come before its time.
STAGES = {
    "albert": ("/encoder/bert_encoder/Add_output_0", False),
    "prosody": ("/encoder/predictor/text_encoder/Concat_4_output_0", False),
    "unrounded": ("/encoder/predictor/ReduceSum_output_0", False),
    "durations": ("/encoder/Clip_output_0", False),
    "pitch": ("/encoder/F0_proj/Conv_output_0", True),
    "energy": ("/encoder/N_proj/Conv_output_0", True),
    "encoder": ("/encoder/text_encoder/Transpose_2_output_0", True),
    "decoder": ("/decoder/decoder/decode.3/Div_4_output_0", True),
    "spectrum": (SPECTRUM, True),
    "samples": ("waveform", False),
}
PROBE_STEP = 16  # frames of the spectrum from one that is compared to the next
SAMPLES_PER_FRAME = 600

CASES = [
    ("af_heart", "hˈI", 1),
    ("bm_george", "kʊd juː ɹɪpˈiːt ðˈat, plˈiːz?", 1.3),
    ("am_michael", "ɡˈʊd mˈɔɹnɪŋ, ˈɛvɹiwˌʌn!", 0.7),
    ("af_heart", "ɐ nˈɛɹO pˈæθ lˈidz θɹu ðə fˈɔɹəst ænd dˈWn tə ðə ɹˈɪvəɹ, wˌɛɹ θˈɪk fˈɔɡ kˈʌvəɹz ðə vˈæli.", 1),
]


class Reference:
    def __init__(self, model: onnx.ModelProto) -> None:
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name, _ in STAGES.values() if name != "waveform")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def stages(self, inputs: dict[str, NDArray]) -> dict[str, NDArray]:
        """The inputs and every stage's output, with channels last."""
        results = dict(inputs)
        outputs = self.session.run([name for name, _ in STAGES.values()], inputs)
        for (stage, (_, channels_first)), output in zip(STAGES.items(), outputs, strict=True):
            results[stage] = output[0].T if channels_first else output[0]
        results["probes"] = results["spectrum"][::PROBE_STEP]
        return {name: np.ascontiguousarray(values, np.float32) for name, values in results.items()}


def with_source_as_input(model: onnx.ModelProto) -> onnx.ModelProto:
    for node in model.graph.node:
        if SPECTRUM in node.input:
            node.input[0] = "source"
    model.graph.input.append(onnx.helper.make_tensor_value_info("source", onnx.TensorProto.FLOAT, None))
    return model


def write_miniature_fixture(scratch: Path) -> None:
    """A whole spectrum is too large to commit, so the vocoder gets a seeded one that the test makes again."""
    write_synthetic("kokoro", scratch, miniature=True)
    model = narrowed(download("onnx/model.onnx"), scratch / "onnx" / "model.onnx")
    inputs = graph_inputs(scratch / "tokenizer.json", scratch / "voices" / "af_heart.bin", "jˈɛs", 1.6)
    plain = onnx.ModelProto()
    plain.CopyFrom(model)
    source = seeded(1, "source", Reference(plain).stages(inputs)["spectrum"].shape, 0, 1)
    stages = Reference(with_source_as_input(model)).stages(inputs | {"source": source.T[None]})
    del stages["source"], stages["spectrum"]
    # The export divides its first ten samples by the squared window, by up to 1,670 times. This engine does not. Real
    # speech is silent there and is compared as it is; the miniature's click would outweigh all its other samples.
    stages["samples"][:10] *= np.hanning(21)[10:20] ** 2
    save_file(stages, FIXTURES / "miniature.safetensors")


def write_real_fixture(cases: list[dict[str, NDArray]]) -> None:
    """Lengths and the level of each frame, which unlike the samples do not depend on the source's phase."""
    lines = []
    for (voice, text, speed), stages in zip(CASES, cases, strict=True):
        power = np.mean(stages["samples"].astype(np.float64).reshape(-1, SAMPLES_PER_FRAME) ** 2, axis=1)
        levels = np.sqrt(power).round(4).tolist()
        lines.append(json.dumps({"voice": voice, "text": text, "speed": speed, "levels": levels}, ensure_ascii=False))
    (FIXTURES / "levels.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-fixture", action="store_true", help="save ONNX Runtime's results for npm test")
    arguments = parser.parse_args()
    voices = Path(subprocess.check_output([NODE, ROOT / "quality" / "kokoro-voices.js"], text=True).strip())
    tokenizer, published = download("tokenizer.json"), download("onnx/model.onnx")
    reference = Reference(onnx.load(published))
    cases = [reference.stages(graph_inputs(tokenizer, voices / f"{voice}.bin", *rest)) for voice, *rest in CASES]
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.write_fixture:
            FIXTURES.mkdir(parents=True, exist_ok=True)
            write_real_fixture(cases)
            write_miniature_fixture(Path(scratch))
            return 0
        for index, stages in enumerate(cases):
            save_file(stages, Path(scratch, f"{index}.safetensors"))
        settings = {"KOKORO_CHECKPOINT": str(tokenizer.parent), "KOKORO_STAGES": scratch}
        test = ["cargo", "test", "--release", "--lib", "kokoro::tests::published", "--", "--ignored", "--nocapture"]
        return subprocess.run(test, cwd=ROOT, env=os.environ | settings, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
