'use strict'
// The real `openai` and `ai` packages get speech from the server, and whisper understands it.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { SENTENCES } = require('../../quality/listening')
const { assertIntelligible } = require('../support/hearing')
const { AI_VERSIONS, importNpmTool } = require('../support/npm-tools')
const { startServer } = require('../support/server')

test('openai in six formats, and ai, get intelligible speech', async (t) => {
  const { url } = await startServer(t, { models: ['piper'], apiKey: 'secret' })
  const settings = { baseURL: `${url}/v1`, apiKey: 'secret' }
  const { OpenAI, BadRequestError } = await importNpmTool('openai', '6.49.0')
  const [client, texts, answers] = [new OpenAI(settings), SENTENCES.slice(), []]
  // A seed keeps the outcome the same from run to run.
  const request = { model: 'gpt-4o-mini-tts', voice: 'coral', seed: 1 }
  for (const format of ['mp3', 'opus', 'aac', 'flac', 'wav', 'pcm']) {
    const text = texts.shift()
    const response = await client.audio.speech.create({ ...request, input: text, response_format: format })
    answers.push({ name: `openai, ${format}`, text, format, bytes: new Uint8Array(await response.arrayBuffer()) })
  }
  assert.equal((await client.models.list()).data[0].id, 'piper')
  await assert.rejects(client.audio.speech.create({ ...request, input: 'Hello.', speed: 99 }), BadRequestError)

  const { generateSpeech } = await importNpmTool('ai', AI_VERSIONS[1])
  const { createOpenAI } = await importNpmTool('@ai-sdk/openai', '4.0.133', { zod: '4.1.8' })
  const seeded = (address, init) =>
    fetch(address, { ...init, body: JSON.stringify({ ...JSON.parse(init.body), seed: 1 }) })
  const model = createOpenAI({ ...settings, fetch: seeded }).speech('tts-1')
  for (const text of texts.slice(0, 4))
    answers.push({ name: 'ai', text, bytes: (await generateSpeech({ model, text })).audio.uint8Array })
  assertIntelligible(answers)
})
