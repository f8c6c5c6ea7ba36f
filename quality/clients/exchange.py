"""What __test__/platforms/python-clients.test.js gives a client, and takes back."""

import base64
import json
import sys
from pathlib import Path


class Exchange:
    def __init__(self) -> None:
        given = json.load(sys.stdin)
        self.url: str = given["url"]
        self.wyoming_url: str = given["wyomingUrl"]
        self.key: str = given["key"]
        self.texts = iter(given["texts"])
        self._file = Path(given["file"])
        self._answers: list[dict[str, object]] = []

    def keep(self, name: str, text: str, audio: bytes, pcm_rate: int | None = None) -> None:
        raw = {"format": "pcm", "rate": pcm_rate} if pcm_rate else {}
        self._answers.append({"name": name, "text": text, "audio": base64.b64encode(audio).decode(), **raw})
        self._file.write_text(json.dumps(self._answers), encoding="utf-8")
