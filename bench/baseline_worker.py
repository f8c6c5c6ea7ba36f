"""ONNX Runtime's side of the benchmark. It answers the same commands as engine-worker.js, a line of JSON each.

baselines/FAMILY.py has a class `Baseline`. Its constructor takes the workload's `baseline` settings, does all that is
not to be timed, and sets `graphs` to the paths of the ONNX files. `speak(sessions)` gets a session for each of them,
and returns the seconds of audio that it made.
"""

import importlib
import json
import sys
import time
from typing import Any

import onnxruntime


def peak_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class Worker:
    def load(self, command: dict[str, Any]) -> dict[str, Any]:
        self.baseline = importlib.import_module(f"baselines.{command['family']}").Baseline(command["settings"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = command["threads"]
        start = time.perf_counter()
        self.sessions = [
            onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            for graph in self.baseline.graphs
        ]
        return {"seconds": time.perf_counter() - start}

    def speak(self, _command: dict[str, Any]) -> dict[str, Any]:
        start = time.perf_counter()
        audio_seconds = self.baseline.speak(self.sessions)
        return {"seconds": time.perf_counter() - start, "audioSeconds": audio_seconds, "peakBytes": peak_bytes()}


if __name__ == "__main__":
    worker = Worker()
    for line in sys.stdin:
        command = json.loads(line)
        print(json.dumps(getattr(worker, command["action"])(command)), flush=True)
