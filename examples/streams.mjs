// `engine.stream` as a Node stream and as a web stream. Both keep its back-pressure, and cancel it when they are closed.
// Each writes 32-bit float samples, to readable.f32 and to web.f32:  node examples/streams.mjs

import { createWriteStream } from 'node:fs'
import { Readable, Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { ReadableStream, TransformStream } from 'node:stream/web'
import { Engine } from 'breeze-tts'

const text = 'Streams carry speech. They carry it in chunks.'

/** @param {import('breeze-tts').Audio} chunk */
const bytesOf = (chunk) => new Uint8Array(chunk.samples.buffer)

const engine = await Engine.load()
try {
  const readable = Readable.from(engine.stream(text, { seed: 1 }))
  await pipeline(readable.map(bytesOf), createWriteStream('readable.f32'))

  const web = ReadableStream.from(engine.stream(text, { seed: 1 }))
  const encoder = new TransformStream({ transform: (chunk, controller) => controller.enqueue(bytesOf(chunk)) })
  await web.pipeThrough(encoder).pipeTo(Writable.toWeb(createWriteStream('web.f32')))
} finally {
  await engine.dispose()
}
