'use strict'
// The expected samples in fixtures/ are the PyTorch oracle's: `npm run parity -- supertonic --update` makes them.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')

const { Engine, convert, quantize } = require('../index')
const { UNSHAPED, assertSameSamples, writeSynthetic } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { CLI, scratchFolder, succeed } = require('./support/programs')
const { assertAgrees, readWav } = require('./support/samples')

const REFERENCE = path.join(__dirname, '..', '..', 'shared', 'fixtures', 'supertonic-mini')
const TOLERANCE = 1e-4

const scratch = scratchFolder()

const load = (model, options) =>
  Engine.load({ model, device: 'cpu', threads: 1, cacheDir: path.join(scratch, 'cache'), ...options })

async function loadFor(t, model, options) {
  const engine = await load(model, options)
  t.after(() => engine.dispose())
  return engine
}

async function miniature(name) {
  const folder = fs.mkdtempSync(path.join(scratch, `${name}-`))
  await writeSynthetic(name, folder, { miniature: true })
  return folder
}

function assertWithin(actual, expected, tolerance) {
  assert.equal(actual.length, expected.length)
  const worst = expected.reduce((most, value, index) => Math.max(most, Math.abs(actual[index] - value)), 0)
  assert.ok(worst <= tolerance, `a sample is off by ${worst}`)
}

test(
  "an independent miniature agrees with the makers' pipeline",
  { skip: !fs.existsSync(REFERENCE) && 'needs ../shared' },
  async (t) => {
    const model = path.join(REFERENCE, 'checkpoint')
    const [exact, engine] = [await loadFor(t, model, { exactMath: true }), await loadFor(t, model)]
    for (const { text, options, wav } of require(path.join(REFERENCE, 'cases.json'))) {
      const [plainly, expected] = [{ ...options, temperature: 0, normalize: false }, readWav(path.join(REFERENCE, wav))]
      const { samples, warnings } = await exact.synthesize(text, plainly)
      assert.deepEqual(warnings, [])
      assertWithin(samples, expected, TOLERANCE)
      assertAgrees((await engine.synthesize(text, plainly)).samples, expected, 50)
    }
  },
)

for (const [name, languages] of Object.entries({ supertonic: 32, 'supertonic-2': 5, 'supertonic-1': 1 })) {
  test(`${name}'s miniature agrees with the oracle, from NumPy's noise`, async (t) => {
    const { request, speech } = require(`./fixtures/supertonic/${name}.json`)
    const { text, ...options } = request
    const model = await miniature(name)
    const [exact, engine] = [await loadFor(t, model, { exactMath: true }), await loadFor(t, model)]
    const { samples, sampleRate } = await exact.synthesize(text, options)
    assert.deepEqual([sampleRate, samples.length], [44100, speech.length])
    const excerptOf = (all) => all.filter((_, index) => index % speech.step === 0)
    assertWithin(excerptOf(samples), speech.values, TOLERANCE)
    assertAgrees(excerptOf((await engine.synthesize(text, options)).samples), speech.values, 50)
    assert.equal(engine.info.languages.length, languages)
    assert.match(engine.info.license, /OpenRAIL-M/)
  })
}

describe('version 3', () => {
  const TEXT = 'Hello there.'
  let folder, engine
  const speak = async (options, text = TEXT) => (await engine.synthesize(text, { seed: 1, ...options })).samples

  async function chunks(text, options) {
    const all = []
    for await (const chunk of engine.stream(text, { seed: 1, ...options })) all.push(chunk)
    return all
  }

  before(async () => {
    folder = await miniature('supertonic')
    engine = await load(folder)
  })
  after(() => engine.dispose())

  test('the defaults are those of the makers, and each option is heard', async () => {
    const usual = await speak()
    assert.deepEqual(await speak({ voice: 'F1', language: 'en-GB', speed: 1.05, steps: 8, temperature: 1 }), usual)
    for (const options of [{ voice: 'M1' }, { language: 'de' }, { steps: 2 }, { seed: 2 }, { temperature: 0.5 }]) {
      assert.notDeepEqual(await speak(options), usual, JSON.stringify(options))
    }
    const own = async (speed) => (await speak({ speed, normalize: false })).length
    assert.equal(await own(2.1), (await own(undefined)) >> 1)
    assert.deepEqual(await speak({ temperature: 0, seed: 2 }), await speak({ temperature: 0 }))
  })

  test('a style file is a voice, and a wrong one is refused', async () => {
    const file = path.join(folder, 'voice_styles', 'M1.json')
    assert.deepEqual(await speak({ voice: file }), await speak({ voice: 'M1' }))
    const short = path.join(scratch, 'short.json')
    fs.writeFileSync(short, JSON.stringify({ ...require(file), style_dp: { data: [[[1, 2]]], dims: [1, 1, 2] } }))
    for (const [options, message] of [
      [{ voice: 'Z9' }, /F1, M1/],
      [{ voice: short }, /takes 8 of 16/],
      [{ voice: path.join(folder, 'onnx', 'tts.json') }, /not a Supertonic style file/],
      [{ language: 'zh' }, /speaks: en, ar/],
    ]) {
      await assert.rejects(speak(options), { code: 'ERR_INVALID_OPTION', message })
    }
  })

  test('a character that the model lacks is left out with a warning', async () => {
    const { samples, warnings } = await engine.synthesize('Hello ж𝄞 = there.', { seed: 1, normalize: false })
    assert.deepEqual(samples, await speak(UNSHAPED, 'Hello ж there.'))
    assert.match(warnings.join(), /= \(U\+003D\), 𝄞 \(U\+1D11E\)/)
    const unspeakable = await engine.synthesize('你好.', { language: 'na' })
    assert.deepEqual([unspeakable.samples.length, unspeakable.warnings.length], [0, 1])
  })

  test('a stream gives the same samples, in several chunks for one sentence', async () => {
    const streamed = (await chunks(TEXT, { speed: 0.25, normalize: false })).filter(({ samples }) => samples.length > 0)
    assert.ok(streamed.length > 1)
    const joined = Float32Array.from(streamed.flatMap(({ samples }) => [...samples]))
    assert.deepEqual(joined, await speak({ speed: 0.25, normalize: false }))
  })

  test('Japanese and Korean without a break are cut within the limit', async () => {
    for (const [language, syllable] of Object.entries({ ja: 'が', ko: '닭' })) {
      const text = syllable.repeat(500)
      const pieces = (await chunks(text, { language, steps: 1 })).map((chunk) => chunk.text)
      assert.equal(pieces.join(''), text)
      assert.ok(pieces.every((piece) => piece.length <= 120))
    }
  })

  test("a piece that preprocessing stretches beyond the model's positions is spoken in halves", async () => {
    const options = { normalize: false, temperature: 0, steps: 1 }
    // NFKD makes four letters of each numeral.
    const half = await speak(options, 'Ⅷ'.repeat(150))
    assert.deepEqual(await speak(options, 'Ⅷ'.repeat(300)), Float32Array.of(...half, ...half))
  })

  test('it loads from the hub, by its name or its repository', async (t) => {
    const published = await miniature('supertonic')
    const voice = (name) => path.join(published, 'voice_styles', `${name}.json`)
    for (const number of [2, 3, 4, 5]) for (const sex of 'FM') fs.copyFileSync(voice('M1'), voice(sex + number))
    const hub = await serveHub(published)
    t.after(hub.close)
    const expected = await engine.synthesize(TEXT, { seed: 1 })
    for (const model of ['supertonic', 'someone/a-copy']) {
      const cache = fs.mkdtempSync(path.join(scratch, 'hub-'))
      const env = { ...hub.env, BREEZE_CACHE_DIR: cache, HF_HOME: cache, HF_HUB_CACHE: cache }
      const output = path.join(cache, 'speech.wav')
      const options = ['--model', model, '--device', 'cpu', '--seed', '1', '--output', output]
      await succeed(process.execPath, [CLI, 'say', TEXT, ...options], { env })
      assert.ok(fs.readFileSync(output).equals(expected.toWav()), model)
    }
  })

  test('converted and quantized files speak like the checkpoint', async (t) => {
    const [full, half, small] = ['f32', 'f16', 'q8_0'].map((type) => path.join(scratch, `${type}.gguf`))
    await convert(folder, full, { dtype: 'f32' })
    await convert(folder, half, { dtype: 'f16' })
    await quantize(half, small, { type: 'q8_0' })
    const expected = await speak()
    for (const [model, tolerance] of [
      [full, 0],
      [path.join(folder, 'onnx'), 0],
      [half, 0.01],
      [small, 0.1],
    ]) {
      assertWithin((await (await loadFor(t, model)).synthesize(TEXT, { seed: 1 })).samples, expected, tolerance)
    }
  })
})

test("version 3's tags reach the model, and version 2 has none", async (t) => {
  const [third, second] = await Promise.all(
    ['supertonic', 'supertonic-2'].map(async (name) => loadFor(t, await miniature(name))),
  )
  const [text, options] = ['Well <laugh> yes.', { temperature: 0, ...UNSHAPED }]
  assertSameSamples(
    await third.synthesize(text, options),
    await third.synthesize(text, { ...options, normalize: false }),
  )
  const letters = async (engine, text) => (await engine.preview(text, { language: 'en' })).map((piece) => piece.letters)
  assert.deepEqual(await letters(third, '<sigh> It costs $5 <throatclear> **now**.'), [
    '<sigh> It costs five dollars <throatclear> now.',
  ])
  assert.deepEqual(await letters(second, text), ['Well laugh yes.'])
})
