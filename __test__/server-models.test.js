'use strict'
// Several models in one server, their voices' names, and the library of cloned voices.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { Audio, Engine } = require('../index')
const { serve } = require('../lib/server')
const { CLIP } = require('./support/chatterbox')
const { assertNothingHeld, load, madeUpClip, miniature, smallestBudget } = require('./support/engines')
const { scratchFolder } = require('./support/programs')
const { formOf, hold, refusal, startServer, until } = require('./support/server')

const named = (...names) => Promise.all(names.map(async (name) => `${name}=${(await miniature(name)).checkpoint}`))
const loaded = async (server) => {
  const states = await Promise.all(server.models.map(({ id }) => server.metric(`breeze_model_loaded{model="${id}"}`)))
  return server.models.filter((_, index) => states[index] === 1).map(({ id }) => id)
}
const cacheDir = scratchFolder()
const wavOf = (samples) => new Audio({ samples, sampleRate: 24_000 }).toWav({ bitDepth: 32 })
const pcmOf = (audio) => audio.encode('pcm', { sampleRate: 24_000 })

test('a model is loaded when it is needed, and freed when it is idle', async (t) => {
  const kept = await startServer(t, { models: await named('piper', 'supertonic'), cacheDir, idleTimeout: false })
  assert.deepEqual(await loaded(kept), ['piper'])
  await Promise.all([kept.bytes({ model: 'supertonic' }), kept.bytes({ model: 'supertonic' })])
  assert.deepEqual(await loaded(kept), ['piper', 'supertonic'])
  await kept.close()

  const server = await startServer(t, { models: await named('piper', 'supertonic'), cacheDir, idleTimeout: 0.05 })
  const held = await hold(server)
  const first = await server.bytes({ model: 'supertonic' })
  await until(async () => (await loaded(server)).join() === 'piper')
  held.destroy()
  await until(async () => (await loaded(server)).length === 0)
  assertNothingHeld()
  assert.deepEqual(await server.bytes({ model: 'supertonic' }), first)
})

test('under one budget, a model takes the memory of an idle one, and waits for a busy one', async (t) => {
  const { gguf } = await miniature()
  const { peakHostBytes } = await Engine.plan({ model: gguf, device: 'cpu', threads: 1, concurrency: 4 })
  const models = ['a', 'b', 'c'].map((name) => `${name}=${gguf}`)
  const server = await startServer(t, { models, memoryBudget: `${Math.ceil((2.5 * peakHostBytes) / 1e6)}MB` })
  for (const [model, expected] of Object.entries({ b: 'a,b', c: 'b,c', a: 'a,c' })) {
    await server.bytes({ model })
    assert.equal((await loaded(server)).join(), expected)
  }
  const held = [await hold(server, { model: 'a' }), await hold(server, { model: 'c' })]
  const waiting = server.bytes({ model: 'b' })
  await until(async () => (await server.metric('breeze_active_requests')) === 3)
  await server.bytes({ model: 'a' })
  assert.deepEqual(await loaded(server), ['a', 'c'])
  held[1].destroy()
  await waiting
  assert.deepEqual(await loaded(server), ['a', 'b'])
  held[0].destroy()
})

test('memory that does not come free is 503, and a budget that fits no model fails at the start', async (t) => {
  const { gguf } = await miniature()
  const models = [`a=${gguf}`, `b=${gguf}`]
  await assert.rejects(serve({ models, port: 0, memoryBudget: '1MB' }), { code: 'ERR_MEMORY_BUDGET' })
  await assert.rejects(serve({ models: [gguf, gguf], port: 0 }), { message: /Two models are called/ })
  const server = await startServer(t, { models, memoryBudget: await smallestBudget(gguf), timeout: 0.5 })
  // A compressed stream is given longer to stall than this wait takes.
  const input = 'Wait. <break time="10s"/> '.repeat(300)
  const held = await hold(server, { model: 'a', input, response_format: 'mp3' })
  await refusal(server.speak({ model: 'b' }), 503, 'no_memory')
  held.destroy()
})

test("a voice picks its model, and OpenAI's names, aliases and blends lead to listed voices", async (t) => {
  const models = [...(await named('supertonic', 'kokoro')), `other=${(await miniature('supertonic')).gguf}`]
  const server = await startServer(t, { models, cacheDir, aliases: ['nova=af_heart'] })
  const spoken = async (model, voice) => {
    const engine = await load(t, { model: (await miniature(model)).checkpoint, cacheDir })
    return pcmOf(await engine.synthesize('Hello there.', { seed: 1, voice }))
  }
  const [male, heart] = [await spoken('supertonic', 'M1'), await spoken('kokoro', 'af_heart')]
  for (const voice of ['M1', 'onyx', 'other:M1']) assert.deepEqual(await server.bytes({ model: 'tts-1', voice }), male)
  for (const voice of ['af_heart', 'nova', 'af_heart(2)+af_heart', { af_heart: 1 }])
    assert.deepEqual(await server.bytes({ model: 'tts-1', voice }), heart)
  assert.deepEqual(await server.bytes({ model: 'kokoro', voice: 'marin' }), heart)
  await refusal(server.speak({ model: 'kokoro', voice: 'M1' }), 400, 'voice_not_found')

  const ids = (await server.json('/v1/audio/voices')).voices.map(({ id }) => id)
  assert.ok(ids.includes('other:M1') && new Set(ids).size === ids.length)
  assert.ok((await server.json('/v1/audio/voices?model=kokoro')).data.every(({ model }) => model === 'kokoro'))
  await assert.rejects(serve({ models, cacheDir, port: 0, aliases: ['nova=nobody'] }), { message: /alias nova/ })
})

const CLONING = {
  breeze: { clip: madeUpClip(), extension: 'breeze', options: {} },
  chatterbox: { clip: CLIP, extension: 'voice', options: { watermark: false } },
}
for (const [name, { clip, extension, options }] of Object.entries(CLONING)) {
  test(`${name}'s voices are added, listed, spoken, converted to and removed`, async (t) => {
    const [voices, model] = [path.join(scratchFolder(), 'voices'), (await miniature(name)).gguf]
    const models = [`small=${(await miniature()).gguf}`, `big=${model}`]
    const server = await startServer(t, { models, voices, apiKey: 'k', ...options })
    const add = (fields) =>
      server.call('/v1/audio/voices', formOf({ audio_sample: wavOf(clip), text: '12', ...fields }))
    const answers = await Promise.all([add({ name: 'Zoe\u0308 2', consent: 'x' }), add({ name: 'Zoë 2' })])
    const [added, twice] = answers.sort((a, b) => a.status - b.status)
    const { id, object, created_at: time } = await added.json()
    assert.deepEqual([id, object, typeof time], ['Zoë 2', 'audio.voice', 'number'])
    await refusal(twice, 409, 'voice_exists')
    await refusal(add({ name: 'ZOË 2' }), 409, 'voice_exists')
    for (const bad of ['../up', 'a/b', 'a\\b', '.hidden', 'NUL', 'a:b', ' ', 'x'.repeat(49)])
      await refusal(add({ name: bad }), 400)
    await refusal(add({ name: 'noise', audio_sample: Buffer.from('no audio at all') }), 400, 'ERR_INVALID_AUDIO')
    await refusal(add({ name: 'path', audio_sample: model }), 400)
    assert.deepEqual(fs.readdirSync(voices), [`Zoë 2.${extension}`])

    const cloned = async (more) =>
      (await server.json('/v1/audio/voices', undefined, more)).data.filter(({ cloned }) => cloned)
    assert.deepEqual([(await cloned())[0].model, await cloned({ headers: {} })], ['big', []])

    const engine = await load(t, { model })
    const own = { ...options, seed: 1, voice: await engine.createVoice({ audio: clip, text: '12' }) }
    const chunks = []
    for await (const chunk of engine.stream('Hello there.', { ...own, maxFrames: 8 })) chunks.push(chunk)
    assert.deepEqual(await server.bytes({ voice: id, max_frames: 8 }), await pcmOf(Audio.concat(chunks)))
    const form = formOf({ file: wavOf(clip), voice: id, seed: '1', response_format: 'pcm' })
    assert.deepEqual(
      Buffer.from(await (await server.call('/v1/audio/conversions', form)).arrayBuffer()),
      await pcmOf(await engine.convertVoice({ audio: clip }, own)),
    )

    const remove = (name) =>
      server.call(`/v1/audio/voices/${encodeURIComponent(name)}`, undefined, { method: 'DELETE' })
    for (const other of [`../voices/${id}`, 'default']) await refusal(remove(other), 404)
    assert.equal((await (await remove(id)).json()).deleted, true)
    assert.deepEqual(fs.readdirSync(voices), [])
    await refusal(server.speak({ voice: id }), 400, 'voice_not_found')
  })
}

test('instructions reach a model that takes them', async (t) => {
  const model = (await miniature('breeze')).gguf
  const [server, engine] = [await startServer(t, { models: [model] }), await load(t, { model })]
  const audio = await engine.synthesize('Hello there.', { seed: 1, maxFrames: 8, instruction: 'Calm.' })
  assert.deepEqual(await server.bytes({ instructions: 'Calm.', max_frames: 8 }), await pcmOf(audio))
})

test('uploads have their limits, and need a folder and a model that clones', async (t) => {
  const models = [`big=${(await miniature('chatterbox')).gguf}`, `small=${(await miniature()).gguf}`]
  const server = await startServer(t, { models, maxUploadBytes: 700_000, maxSeconds: 2, watermark: false })
  const convert = (fields) => server.call('/v1/audio/conversions', formOf({ file: wavOf(CLIP), ...fields }))
  await refusal(convert({ file: new Uint8Array(700_000) }), 413, 'body_too_large')
  await refusal(convert({}), 413, 'audio_too_long')
  await refusal(convert({ model: 'small' }), 400)
  await refusal(server.call('/v1/audio/conversions', {}), 400, 'invalid_form')
  await refusal(
    server.call('/v1/audio/voices', formOf({ name: 'me', audio_sample: wavOf(CLIP) })),
    403,
    'no_voice_library',
  )
})
