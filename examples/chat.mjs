// Speaks a chat model's answer while it is still being written. It takes any server with OpenAI's chat API, such as
// llama.cpp's or Ollama's, and writes 32-bit float samples at 24 kHz to standard output:
//
//   node examples/chat.mjs BASE_URL MODEL "Why is the sky blue?" | aplay -f FLOAT_LE -r 24000

import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { Engine } from 'breeze-tts'

const [baseUrl, model, question] = process.argv.slice(2)
if (!question) {
  console.error('Usage: node chat.mjs BASE_URL MODEL QUESTION, where BASE_URL ends in /v1')
  process.exit(2)
}

async function* answerTokens() {
  const response = await fetch(`${baseUrl}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model, messages: [{ role: 'user', content: question }], stream: true }),
  })
  if (!response.ok || !response.body)
    throw new Error(`The server answered ${response.status}: ${await response.text()}`)
  for await (const line of createInterface({ input: Readable.from(response.body) })) {
    if (line.startsWith('data: {')) yield JSON.parse(line.slice('data: '.length)).choices[0]?.delta.content
  }
}

/** @param {AsyncIterable<import('breeze-tts').Audio>} chunks */
async function* showAndEncode(chunks) {
  for await (const { text, samples } of chunks) {
    process.stderr.write(text)
    yield new Uint8Array(samples.buffer)
  }
}

const engine = await Engine.load()
try {
  // The tokens go in as they are: the engine finds the sentences, and leaves Markdown unspoken.
  await pipeline(engine.stream(answerTokens(), { sampleRate: 24000 }), showAndEncode, process.stdout)
} finally {
  await engine.dispose()
}
