"""The baseline's side of the benchmark. It answers the same commands as engine-worker.js, a line of JSON each.

baselines/FAMILY.py has a class `Baseline`. Its constructor takes the workload's `baseline` settings, does all that is
not to be timed, and sets `graphs` to the paths of the ONNX files. `speak(sessions)` gets a session for each of them,
and returns the seconds of audio that it made. One that does not run on ONNX Runtime has `load(threads)` in place of
`graphs`, and `speak` gets what that gave.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def peak_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def sessions_loader(graphs: list[Path]) -> Callable[[int], list]:
    import onnxruntime

    def load(threads: int) -> list:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        return [onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"]) for graph in graphs]

    return load


class Worker:
    def load(self, command: dict[str, Any]) -> dict[str, Any]:
        self.baseline = importlib.import_module(f"baselines.{command['family']}").Baseline(command["settings"])
        load = getattr(self.baseline, "load", None) or sessions_loader(self.baseline.graphs)
        start = time.perf_counter()
        self.loaded = load(command["threads"])
        return {"seconds": time.perf_counter() - start}

    def speak(self, _command: dict[str, Any]) -> dict[str, Any]:
        start = time.perf_counter()
        audio_seconds = self.baseline.speak(self.loaded)
        return {"seconds": time.perf_counter() - start, "audioSeconds": audio_seconds, "peakBytes": peak_bytes()}


if __name__ == "__main__":
    worker = Worker()
    for line in sys.stdin:
        command = json.loads(line)
        print(json.dumps(getattr(worker, command["action"])(command)), flush=True)
