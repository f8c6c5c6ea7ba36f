'use strict'
// `breeze-tts/ai-sdk` in the real `ai` package.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { speech } = require('../lib/ai-sdk')
const { collect, load } = require('./support/engines')
const { linkedProject } = require('./support/install')
const { AI_VERSIONS, importNpmTool, installNpmTool } = require('./support/npm-tools')
const { succeed } = require('./support/programs')

globalThis.AI_SDK_LOG_WARNINGS = false
const TEXT = 'Hello there. It is late.'

for (const version of AI_VERSIONS) {
  test(`ai ${version} generates the engine's speech`, async (t) => {
    const [ai, engine] = [await importNpmTool('ai', version), await load(t)]
    const generate = (more) =>
      (ai.generateSpeech ?? ai.experimental_generateSpeech)({ model: speech(engine, { seed: 1 }), text: TEXT, ...more })
    const result = await generate({
      speed: 2,
      language: 'auto',
      instructions: 'Calm.',
      providerOptions: { breeze: { pitch: 3 } },
    })
    const expected = await engine.synthesize(TEXT, { seed: 1, speed: 2, pitch: 3 })
    assert.deepEqual(Buffer.from(result.audio.uint8Array), await expected.encode('mp3'))
    assert.deepEqual(result.providerMetadata.breeze.words, expected.words)
    assert.deepEqual(result.warnings, [{ type: 'unsupported', feature: 'instructions' }])
    assert.equal((await generate({ outputFormat: 'wav' })).audio.mediaType, 'audio/wav')
    await assert.rejects(generate({ abortSignal: AbortSignal.abort() }), { name: 'AbortError' })
  })

  test(`the types of ai ${version} take the model`, async () => {
    const cwd = linkedProject()
    fs.symlinkSync(
      path.join(await installNpmTool('ai', version), 'ai'),
      path.join(cwd, 'node_modules', 'ai'),
      'junction',
    )
    const source = `
      import type { SpeechModel } from 'ai'
      import { speech } from 'breeze-tts/ai-sdk'
      export const model: SpeechModel = speech(null!)
      // @ts-expect-error
      export const none: SpeechModel = { ...speech(null!), doGenerate: undefined }`
    fs.writeFileSync(path.join(cwd, 'use.mts'), source)
    const flags = '--noEmit --strict --skipLibCheck --module node16 --target es2022 use.mts'.split(' ')
    await succeed(process.execPath, [require.resolve('typescript/bin/tsc'), ...flags], { cwd })
  })
}

test('the later one streams speech for text that is still coming', async (t) => {
  const [ai, engine] = [await importNpmTool('ai', AI_VERSIONS[1]), await load(t)]
  const outputFormat = { type: 'audio/pcm', rate: 16_000 }
  const result = ai.experimental_streamSpeech({
    model: speech(engine, { seed: 1 }),
    text: TEXT.match(/.{1,5}/g),
    outputFormat,
  })
  const parts = (await collect(result.fullStream)).filter(({ type }) => type === 'audio')
  const expected = await engine.synthesize(TEXT, { seed: 1 })
  assert.deepEqual(Buffer.concat(parts.map(({ audio }) => audio)), await expected.encode('pcm', { sampleRate: 16_000 }))
  assert.deepEqual(parts[0].audioFormat, outputFormat)
})

test("however a stream fails or is left, the text's source is cancelled", async (t) => {
  const model = speech(await load(t))
  const drain = async (call) => collect((await model.doStream(call)).stream)
  const endings = [
    (text) => assert.rejects(drain({ text, outputFormat: { type: 'audio/webm' } }), { code: 'ERR_INVALID_OPTION' }),
    (text) =>
      assert.rejects(drain({ text, outputFormat: { type: 'audio/opus', rate: 1 } }), { code: 'ERR_INVALID_OPTION' }),
    (text) => assert.rejects(drain({ text, speed: 0 }), { code: 'ERR_INVALID_OPTION' }),
    (text) => assert.rejects(drain({ text, abortSignal: AbortSignal.abort() }), { name: 'AbortError' }),
    async (text) => (await model.doStream({ text })).stream.cancel(),
    async (text) => {
      for await (const { type } of (await model.doStream({ text })).stream) if (type === 'audio') break
    },
  ]
  for (const end of endings) {
    let isCancelled = false
    const start = (controller) => controller.enqueue({ type: 'text', text: TEXT })
    await end(new ReadableStream({ start, cancel: () => (isCancelled = true) }))
    assert.ok(isCancelled, String(end))
  }
})
