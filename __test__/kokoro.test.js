'use strict'
// Kokoro on its published weights, with its voices served from loopback. The expected levels are those of ONNX Runtime;
// `npm run parity -- kokoro --write-fixture` makes them.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')

const { Engine, convert, inspect } = require('../index')
const { kokoroVoices } = require('../quality/kokoro-voices')
const { UNSHAPED, writeSynthetic } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { scratchFolder } = require('./support/programs')
const { assertAgrees, energy, floatsOf } = require('./support/samples')

const SAMPLES_PER_FRAME = 600
/** The source's phase is ours, which moves a frame's level a little. Another voice or a lost stage gives under 10 dB. */
const LEAST_DECIBELS = 20
const QUIET = { temperature: 0 }

const lines = fs.readFileSync(path.join(__dirname, 'fixtures', 'kokoro', 'levels.jsonl'), 'utf8')
const cases = lines.trim().split('\n').map(JSON.parse)
const scratch = scratchFolder()
const cacheDir = path.join(scratch, 'cache')

const floats = (file) => floatsOf(fs.readFileSync(file))
const writeFloats = (file, values) => fs.writeFileSync(file, Buffer.from(values.slice().buffer))

function levelsOf(samples) {
  const frame = (_, index) => samples.subarray(index * SAMPLES_PER_FRAME, (index + 1) * SAMPLES_PER_FRAME)
  const frames = Array.from({ length: samples.length / SAMPLES_PER_FRAME }, frame)
  return frames.map((values) => Math.sqrt(energy(values) / SAMPLES_PER_FRAME))
}

describe('the published weights', () => {
  const environment = { ...process.env }
  let engine, hub, model, voices

  before(async () => {
    voices = kokoroVoices()
    model = (await inspect('kokoro')).path
    hub = await serveHub(voices)
    Object.assign(process.env, hub.env)
    engine = await Engine.load({ model, device: 'cpu', threads: 1, cacheDir })
  })

  after(async () => {
    await engine?.dispose()
    // An empty variable counts as unset, and Bare cannot delete one.
    for (const name of Object.keys(hub?.env ?? {})) process.env[name] = environment[name] ?? ''
    hub?.close()
  })

  test('a voice is downloaded when first used, and once', async () => {
    assert.equal(hub.requests, 0)
    const named = await engine.synthesize('Hi', { ...QUIET, voice: 'af_sky' })
    const requests = hub.requests
    assert.ok(requests > 0)
    const blended = await engine.synthesize('Hi', { ...QUIET, voice: { af_sky: 3 } })
    assert.equal(hub.requests, requests)
    assert.deepEqual(blended.samples, named.samples)
  })

  test('the default and fastMath round a little, and exactMath does not', async (t) => {
    const speak = async (options) => {
      const other = await Engine.load({ model, device: 'cpu', threads: 1, cacheDir, ...options })
      t.after(() => other.dispose())
      return (await other.synthesize('Hi there', QUIET)).samples
    }
    const [exact, usual, fast] = [await speak({ exactMath: true }), await speak(), await speak({ fastMath: true })]
    assertAgrees(usual, exact, 50)
    assertAgrees(fast, usual, 70)
    assert.ok(Number.isFinite(assertAgrees(fast, exact, 50)))
    await assert.rejects(speak({ exactMath: true, fastMath: true }), {
      code: 'ERR_INVALID_OPTION',
      message: /not both/,
    })
  })

  test('the voices are all but the Japanese ones', () => {
    const spoken = fs.readdirSync(voices).filter((name) => /^[^j][fm]_/.test(name))
    assert.deepEqual(engine.info.voices.map((name) => `${name}.bin`).sort(), spoken.sort())
    assert.equal(engine.info.voices[0], 'af_heart')
  })

  for (const { text, levels, ...options } of cases) {
    test(`${options.voice} at speed ${options.speed} has ONNX Runtime's ${levels.length} frames`, async () => {
      const { samples, warnings } = await engine.synthesize(text, { ...QUIET, phonemes: true, ...options })
      assert.deepEqual(warnings, [])
      assert.equal(samples.length, levels.length * SAMPLES_PER_FRAME)
      assertAgrees(levelsOf(samples), levels, LEAST_DECIBELS)
    })
  }

  test('words lie where the sound is', async () => {
    const { samples, sampleRate, words } = await engine.synthesize('Stop... and go.', { seed: 1 })
    assert.deepEqual(
      words.map((word) => word.text),
      ['Stop', 'and', 'go'],
    )
    const within = words.map(({ start, end }) => energy(samples.subarray(start * sampleRate, end * sampleRate)))
    const total = energy(samples)
    assert.ok(
      within.every((part) => part > 0.03 * total),
      `${within} of ${total}`,
    )
    assert.ok(within.reduce((sum, part) => sum + part) > 0.9 * total, `${within} of ${total}`)
  })
})

describe('a miniature checkpoint', () => {
  const folder = path.join(scratch, 'miniature')
  const fileOf = (name) => path.join(folder, 'voices', `${name}.bin`)
  const load = (model, options) =>
    Engine.load({ model, device: 'cpu', threads: 1, cacheDir, offline: true, ...options })
  const speak = async (options, text = 'Water.') => (await engine.synthesize(text, { ...QUIET, ...options })).samples
  let engine

  before(async () => {
    await writeSynthetic('kokoro', folder, { miniature: true })
    engine = await load(folder)
  })
  after(() => engine?.dispose())

  test('a blend is the weighted mean of its voices', async () => {
    const [first, second] = ['af_bella', 'am_adam'].map((name) => floats(fileOf(name)))
    const mean = path.join(scratch, 'mean.bin')
    writeFloats(
      mean,
      first.map((value, index) => Math.fround(0.75 * value) + 0.25 * second[index]),
    )
    const blended = await speak({ voice: { af_bella: 3, [fileOf('am_adam')]: 1 } })
    assert.deepEqual(blended, await speak({ voice: mean }))
    assert.notDeepEqual(blended, await speak({ voice: 'af_bella' }))
  })

  test('the dialect follows the voice, unless a language is given', async () => {
    const [american, british] = ['wˈɔTəɹ.', 'wˈɔːtə.']
    const assertSays = async (phonemes, voice, options) =>
      assert.deepEqual(await speak({ ...options, ...UNSHAPED }), await speak({ voice, phonemes: true }, phonemes))
    await assertSays(american, 'af_heart', {})
    await assertSays(british, 'bm_lewis', { voice: fileOf('bm_lewis') })
    await assertSays(american, 'bm_lewis', { voice: 'bm_lewis', language: 'en-US' })
    await assertSays(british, 'bf_emma', { language: 'en-GB' })
    const voice = { af_sky: 1, bf_lily: 2 }
    await assertSays(british, voice, { voice })
  })

  test('a bad voice is refused, and the engine goes on', async () => {
    const [short, notFinite] = ['short.bin', 'nan.bin'].map((name) => path.join(scratch, name))
    writeFloats(short, floats(fileOf('af_sky')).subarray(1))
    writeFloats(notFinite, floats(fileOf('af_sky')).fill(NaN, 9, 10))
    await assert.rejects(speak({ voice: 'af_nobody' }), { code: 'ERR_INVALID_OPTION', message: /af_heart, af_alloy/ })
    await assert.rejects(speak({ voice: path.join(scratch, 'none.bin') }), { message: /no voice file at/ })
    for (const voice of [short, notFinite]) await assert.rejects(speak({ voice }), { code: 'ERR_MODEL_INVALID' })
    await assert.rejects(speak({ language: 'de' }), { code: 'ERR_INVALID_OPTION' })
    assert.ok((await speak()).length > 0)
  })

  test('nothing is cut off silently', async () => {
    await assert.rejects(speak({ phonemes: true }, 'a'.repeat(511)), { code: 'ERR_LIMIT', message: /510/ })
    await assert.rejects(speak({ phonemes: true, speed: 0.1 }, 'a'.repeat(510)), { code: 'ERR_LIMIT' })
    assert.equal((await speak({ phonemes: true, speed: 10 }, 'a'.repeat(510))).length, 512 * SAMPLES_PER_FRAME)
    const { words } = await engine.synthesize('many words and '.repeat(50), { speed: 10 })
    assert.equal(words.length, 150)
    const { warnings } = await engine.synthesize('a#', { phonemes: true })
    assert.match(warnings.join(), /lacks: #/)
  })

  test('a seed fixes the noise, in a stream and on more threads too', async (t) => {
    const [text, options] = ['One. Then two.', { temperature: 1, seed: 5 }]
    const other = await load(path.join(folder, 'onnx', 'model.onnx'), { threads: 2 })
    t.after(() => other.dispose())
    const chunks = []
    for await (const { samples } of other.stream(text, options)) chunks.push([...samples])
    assert.equal(chunks.length, 3, 'two sentences and a pause')
    assert.deepEqual(chunks.flat(), [...(await speak(options, text))])
    assert.notDeepEqual(await speak(options), await speak({ ...options, seed: 6 }))
  })

  test('a converted file keeps its default voice, and sounds the same at Q8_0', async (t) => {
    const file = path.join(fs.mkdtempSync(path.join(scratch, 'alone-')), 'kokoro.gguf')
    await convert(folder, file)
    const quantized = await load(file, { quantization: 'q8_0' })
    t.after(() => quantized.dispose())
    const { samples } = await quantized.synthesize('Water.', { ...QUIET, speed: 10, normalize: false })
    const exact = await speak({ speed: 10, normalize: false })
    assert.notDeepEqual(samples, exact)
    assertAgrees(levelsOf(samples), levelsOf(exact), LEAST_DECIBELS)
    await assert.rejects(quantized.synthesize('Water.', { voice: 'am_puck' }), { code: 'ERR_MODEL_NOT_FOUND' })
  })
})
