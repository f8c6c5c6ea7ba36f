"""Gets speech through LiveKit's OpenAI plugin."""

import asyncio

from exchange import Exchange
from livekit.plugins import openai


async def main(exchange: Exchange) -> None:
    # The plugin asks the first for events, and the second for bare audio.
    for model, response_format in [("gpt-4o-mini-tts", "mp3"), ("gpt-4o-mini-tts", "pcm"), ("tts-1", "opus")]:
        tts = openai.TTS(
            base_url=f"{exchange.url}/v1", api_key=exchange.key, model=model, response_format=response_format
        )
        tts.prewarm()
        text = next(exchange.texts)
        frame = await tts.synthesize(text).collect()
        exchange.keep(f"LiveKit, {model}, {response_format}", text, frame.data.tobytes(), frame.sample_rate)
        await tts.aclose()


if __name__ == "__main__":
    asyncio.run(main(Exchange()))
