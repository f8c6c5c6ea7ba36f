'use strict'
// Chatterbox through the public API, on random weights. `npm run parity -- chatterbox --update` makes the expected samples.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')

const { Engine, convert, inspect, nativeMemory, quantize } = require('../index')
const {
  UNSHAPED,
  assertNothingHeld,
  assertSameSamples,
  collect,
  load,
  miniature,
  scratch,
} = require('./support/engines')
const { assertAgrees, exactAndDefault } = require('./support/samples')

const TURBO = 'chatterbox-turbo'
const SAMPLES_PER_TOKEN = 960
const GREEDY = { temperature: 0, normalize: false, watermark: false }
const SHORT = { seed: 1, maxFrames: 10 }

const loadMiniature = async (t, name) => load(t, { model: (await miniature(name)).gguf })

for (const name of ['chatterbox', 'chatterbox-multilingual', TURBO]) {
  test(`${name}'s miniature agrees with the makers' package`, async (t) => {
    const { checkpoint: model } = await miniature(name)
    for (const [math, least] of exactAndDefault(60)) {
      const engine = await load(t, { model, quantization: 'f32', cacheDir: scratch, ...math })
      for (const { text, options, samples: expected } of require(`./fixtures/chatterbox/${name}.json`).cases) {
        const { samples, warnings } = await engine.synthesize(text, { ...options, ...GREEDY })
        assert.equal(samples.length, expected.length)
        const kept = samples.filter((_, index) => index % expected.step === 0)
        assertAgrees(kept, expected.values, least, text)
        assert.match(warnings.join(), new RegExp(`limit of ${options.maxFrames} frames`))
      }
    }
  })
}

test('a stream has its first audio before most of its tokens are made, and the length of one pass', async (t) => {
  const engine = await loadMiniature(t, TURBO)
  const options = { seed: 1, maxFrames: 250, watermark: false, ...UNSHAPED }
  const chunks = (await collect(engine.stream('Hello there.', options))).filter(({ duration }) => duration > 0)
  assert.ok(chunks[0].duration > 0.5 && chunks[0].duration < 2.4, `the first chunk has ${chunks[0].duration} s`)
  assert.equal(chunks.filter(({ timings }) => timings.t3 > 0).length, 4, 'T3 ran on between the passes')
  const length = chunks.reduce((sum, { samples }) => sum + samples.length, 0)
  assert.equal(length, (250 + 3) * SAMPLES_PER_TOKEN)
  assert.equal((await engine.synthesize('Hello there.', options)).samples.length, length)
  assertSameSamples(await collect(engine.stream('Hello there.', options)), chunks)
})

test("a voice's rows are read once for each exaggeration, and again after a trim", async (t) => {
  const engine = await loadMiniature(t, 'chatterbox')
  // Among all tokens, the least change of the logits changes the draw.
  const speak = (options) => engine.synthesize('Hello.', { ...SHORT, minP: 0, ...options })
  const first = await speak()
  const [again, livelier, back] = [await speak(), await speak({ exaggeration: 2 }), await speak()]
  await engine.trim()
  const trimmed = await speak()
  const readsVoice = [first, again, livelier, back, trimmed].map(({ timings }) => 'voice' in timings)
  assert.deepEqual(readsVoice, [true, false, true, false, true])
  for (const audio of [again, back, trimmed]) assertSameSamples(audio, first)
  assert.notDeepEqual(livelier.samples, first.samples)
})

test('every option changes the speech, and one that a variant lacks is refused', async (t) => {
  const shared = { seed: 2, temperature: 0.2, topP: 0.3, repetitionPenalty: 0.1, steps: 1 }
  for (const [name, own, foreign] of [
    [TURBO, { topK: 2 }, 'guidance'],
    ['chatterbox', { minP: 0.9, guidance: 0 }, 'topK'],
  ]) {
    const engine = await loadMiniature(t, name)
    const speak = async (options) => (await engine.synthesize('Hi.', { seed: 1, maxFrames: 25, ...options })).samples
    const usual = await speak()
    for (const [option, value] of Object.entries({ ...shared, ...own })) {
      assert.notDeepEqual(await speak({ [option]: value }), usual, option)
    }
    await assert.rejects(speak({ [foreign]: 1 }), { code: 'ERR_INVALID_OPTION' })
  }
})

test('long text is split, and each piece has its own limit', async (t) => {
  const engine = await loadMiniature(t, TURBO)
  const { samples } = await engine.synthesize('so it goes on '.repeat(50), { maxFrames: 2, normalize: false })
  assert.equal(samples.length, 3 * (2 + 3) * SAMPLES_PER_TOKEN)
})

test('synthesize speaks short sentences as one piece, and a stream each alone', async (t) => {
  const engine = await loadMiniature(t, TURBO)
  const [text, options] = ['Yes. Go on. Now.', { maxFrames: 2, ...UNSHAPED }]
  assert.equal((await engine.synthesize(text, options)).samples.length, (2 + 3) * SAMPLES_PER_TOKEN)
  const chunks = await collect(engine.stream(text, options))
  assert.deepEqual(chunks.map((chunk) => chunk.text.trim()).filter(Boolean), ['Yes.', 'Go on.', 'Now.'])
})

test('quantizing narrows T3 and the flow, and leaves the vocoder exact', async (t) => {
  const [exact, narrow] = ['f32.gguf', 'q4.gguf'].map((name) => path.join(scratch, name))
  await convert((await miniature(TURBO)).checkpoint, exact, { dtype: 'f32' })
  await quantize(exact, narrow, { type: 'q4_k' })
  const stages = Object.fromEntries((await inspect(narrow)).stages.map(({ name, types }) => [name, Object.keys(types)]))
  assert.deepEqual(stages.vocoder, ['f32'])
  for (const name of ['t3', 'encoder', 'estimator']) assert.ok(stages[name].includes('q8_0'), name)
  // One token, so that rounding cannot send the speech another way.
  const speak = async (model) =>
    (await (await load(t, { model })).synthesize('Hi.', { ...GREEDY, maxFrames: 1 })).samples
  assertAgrees(await speak(narrow), await speak(exact), 15)
})

test('a checkpoint without conds.pt plans and loads, and asks for a voice', async (t) => {
  const { checkpoint } = await miniature(TURBO)
  const model = path.join(scratch, 'voiceless')
  fs.mkdirSync(model)
  for (const name of fs.readdirSync(checkpoint).filter((name) => name !== 'conds.pt')) {
    fs.copyFileSync(path.join(checkpoint, name), path.join(model, name))
  }
  assert.ok((await Engine.plan({ model, cacheDir: scratch, device: 'cpu', maxFrames: 5 })).peakHostBytes > 0)
  const engine = await load(t, { model, cacheDir: scratch })
  await assert.rejects(engine.synthesize('Hi.'), { code: 'ERR_INVALID_OPTION', message: /no built-in voice/ })
  const spoken = await engine.synthesize('Hi.', { ...SHORT, voice: path.join(checkpoint, 'conds.pt') })
  assertSameSamples(spoken, await (await loadMiniature(t, TURBO)).synthesize('Hi.', SHORT))
})

test('disposing while S3Gen preloads frees everything', async (t) => {
  for (let round = 0; round < 5; round++) await (await loadMiniature(t, TURBO)).dispose()
  assertNothingHeld()
})

for (const first of [0, 1]) {
  test(`two engines share their weights, and either outlives the other (${first} goes first)`, async (t) => {
    const engines = [await loadMiniature(t, TURBO)]
    const expected = await engines[0].synthesize('Hello.', SHORT)
    await engines[0].trim()
    const alone = nativeMemory().bytes
    engines.push(await loadMiniature(t, TURBO))
    await engines[1].trim()
    assert.ok(nativeMemory().bytes < 1.1 * alone, `${nativeMemory().bytes} bytes, and one engine has ${alone}`)
    await engines[first].dispose()
    assertSameSamples(await engines[1 - first].synthesize('Hello.', SHORT), expected)
    await engines[1 - first].dispose()
    assertNothingHeld()
  })
}
