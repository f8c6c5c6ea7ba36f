"""Gets speech through Pipecat, `openai` and `wyoming`, and has outside parsers read the description and the metrics."""

import asyncio
import base64
import json
import sys
from types import SimpleNamespace
from urllib.request import Request, urlopen

from exchange import Exchange
from openai import AsyncOpenAI
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncClient
from wyoming.info import Describe, Info
from wyoming.tts import Synthesize, SynthesizeChunk, SynthesizeStart, SynthesizeStop, SynthesizeStopped, SynthesizeVoice

PCM_RATE = 24000


async def with_openai(exchange: Exchange) -> None:
    client = AsyncOpenAI(base_url=f"{exchange.url}/v1", api_key=exchange.key)
    for response_format in ["mp3", "opus", "wav"]:
        text = next(exchange.texts)
        response = await client.audio.speech.create(
            model="tts-1", voice="alloy", input=text, response_format=response_format
        )
        exchange.keep(f"openai, {response_format}", text, response.content)

    text, audio = next(exchange.texts), b""
    sockets = client.with_options(websocket_base_url=f"{exchange.url.replace('http', 'ws')}/v1")
    async with sockets.realtime.connect(model="gpt-realtime") as connection:
        content = [{"type": "input_text", "text": text}]
        await connection.conversation.item.create(item={"type": "message", "role": "user", "content": content})
        await connection.response.create()
        while (event := await connection.recv()).type != "response.done":
            assert event.type != "error", event
            if event.type == "response.output_audio.delta":
                audio += base64.b64decode(event.delta)
    exchange.keep("openai, Realtime", text, audio, PCM_RATE)


async def with_wyoming(exchange: Exchange) -> None:
    async with AsyncClient.from_uri(exchange.wyoming_url) as client:

        async def hear(name: str, text: str) -> None:
            chunks = []
            while not AudioStop.is_type((event := await client.read_event()).type):
                if AudioChunk.is_type(event.type):
                    chunks.append(AudioChunk.from_event(event))
            exchange.keep(name, text, b"".join(chunk.audio for chunk in chunks), chunks[0].rate)

        await client.write_event(Describe().event())
        [program] = Info.from_event(await client.read_event()).tts
        assert program.supports_synthesize_streaming
        voice, text = SynthesizeVoice(name=program.voices[0].name), next(exchange.texts)
        await client.write_event(Synthesize(text, voice).event())
        await hear("wyoming", text)

        text = next(exchange.texts)
        parts = [SynthesizeChunk(text[start : start + 7]) for start in range(0, len(text), 7)]
        for message in [SynthesizeStart(voice), *parts, Synthesize(text, voice), SynthesizeStop()]:
            await client.write_event(message.event())
        await hear("wyoming, streamed", text)
        assert SynthesizeStopped.is_type((await client.read_event()).type)


async def with_pipecat(exchange: Exchange) -> None:
    # Pipecat imports its resampler, which not every index has. It does not call it while all is at one rate.
    sys.modules["pipecat_resampler"] = SimpleNamespace(Resampler=None, StreamResampler=None)
    from pipecat.frames.frames import ErrorFrame, TTSAudioRawFrame, TTSSpeakFrame
    from pipecat.services.openai.tts import OpenAIRealtimeTTSService, OpenAITTSService
    from pipecat.tests.utils import SleepFrame, run_test

    realtime = f"{exchange.url.replace('http', 'ws')}/v1/realtime"
    common = {"api_key": exchange.key, "sample_rate": PCM_RATE}
    for service, sentences in [
        (OpenAIRealtimeTTSService(base_url=realtime, **common), 1),
        (OpenAIRealtimeTTSService(base_url=realtime, **common), 3),
        (OpenAITTSService(base_url=f"{exchange.url}/v1", **common), 1),
    ]:
        texts = [next(exchange.texts) for _ in range(sentences)]
        down, up = await run_test(service, frames_to_send=[*map(TTSSpeakFrame, texts), SleepFrame(3)])
        assert not [frame for frame in up if isinstance(frame, ErrorFrame)], up
        audio = b"".join(frame.audio for frame in down if isinstance(frame, TTSAudioRawFrame))
        exchange.keep(f"Pipecat, {type(service).__name__} with {sentences}", " ".join(texts), audio, PCM_RATE)


def check_descriptions(exchange: Exchange) -> None:
    def get(path: str) -> str:
        with urlopen(Request(exchange.url + path, headers={"Authorization": f"Bearer {exchange.key}"})) as response:
            return response.read().decode()

    validate(json.loads(get("/openapi.json")))
    assert "breeze_first_audio_seconds" in [family.name for family in text_string_to_metric_families(get("/metrics"))]


async def main(exchange: Exchange) -> None:
    for client in [with_openai, with_wyoming, with_pipecat]:
        await client(exchange)
    check_descriptions(exchange)


if __name__ == "__main__":
    asyncio.run(main(Exchange()))
