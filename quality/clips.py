"""Reads the clips that quality/listening.js recorded."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

SAMPLE_RATE = 16000


def read_clips(description: str | None) -> tuple[list[dict[str, Any]], int]:
    """The clips that the command line names, each with its `samples` read, and the number of threads to use."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    clips = json.loads(arguments.manifest.read_text(encoding="utf-8"))
    return [clip | {"samples": np.fromfile(clip["samples"], np.float32)} for clip in clips], arguments.threads
