'use strict'
// The expected samples are those of ONNX Runtime, and of transformers' VitsModel for the miniature.
// `npm run parity -- piper --write-fixture` makes them.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')

const { Engine } = require('../index')
const { miniature: miniatureCases, ...voiceCases } = require('./fixtures/piper/expected.json')
const { UNSHAPED, writeSynthetic } = require('./support/engines')
const { scratchFolder } = require('./support/programs')
const { assertAgrees, floatsOf } = require('./support/samples')

const SAMPLES_PER_FRAME = 256
const LEAST_DECIBELS = 50
const PHONEMES = { phonemes: true, temperature: 0 }

const peak = (values) => Math.max(...values.map(Math.abs))

/** Compares the first and last sample of each frame, and so both sides of every join between windows. */
async function assertSpeaksAs(engine, { request: { text, ...options }, length, probes }, least = LEAST_DECIBELS) {
  const { samples, warnings } = await engine.synthesize(text, { ...PHONEMES, ...options })
  assert.deepEqual(warnings, [])
  assert.equal(samples.length, length, `the length of '${text}'`)
  const expected = floatsOf(Buffer.from(probes, 'base64'))
  const actual = samples.filter((_, index) => (index + 1) % SAMPLES_PER_FRAME < 2)
  assertAgrees(actual, expected, least, `'${text}'`)
  const errors = expected.map((value, index) => actual[index] - value)
  const worst = 20 * Math.log10(peak(expected) / peak(errors))
  assert.ok(worst >= least, `the worst sample of '${text}' agrees to ${worst} dB`)
}

for (const [voice, cases] of Object.entries(voiceCases)) {
  test(`${voice} agrees with ONNX Runtime`, async (t) => {
    for (const fastMath of [false, true]) {
      const engine = await Engine.load({ model: `piper/${voice}`, device: 'cpu', fastMath })
      t.after(() => engine.dispose())
      for (const expected of cases) await assertSpeaksAs(engine, expected, fastMath ? 30 : LEAST_DECIBELS)
    }
  })
}

describe('a file with several speakers', () => {
  const scratch = scratchFolder()
  const folder = path.join(scratch, 'miniature')
  const load = (model) => Engine.load({ model, device: 'cpu', threads: 1, cacheDir: path.join(scratch, 'cache') })
  let engine

  /** Loads a copy of the miniature with other settings. */
  async function loadWith(t, settings) {
    const copy = fs.mkdtempSync(path.join(scratch, 'copy-'))
    fs.cpSync(folder, copy, { recursive: true })
    const file = path.join(copy, 'synthetic.onnx.json')
    fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file, 'utf8')), ...settings }))
    const changed = await load(copy)
    t.after(() => changed.dispose())
    return changed
  }

  const samplesOf = async (speaker, text, options) => (await speaker.synthesize(text, { seed: 1, ...options })).samples

  before(async () => {
    await writeSynthetic('piper', folder, { miniature: true })
    engine = await load(folder)
  })

  after(() => engine?.dispose())

  test('the miniature agrees with VitsModel for each speaker', async () => {
    assert.deepEqual(
      engine.info.voices,
      miniatureCases.map(({ request }) => request.voice),
    )
    for (const expected of miniatureCases) await assertSpeaksAs(engine, expected)
  })

  test('takes a speaker by name or by number, and the first by default', async () => {
    const [unnamed, first, named, numbered] = await Promise.all(
      [undefined, 'speaker0', 'speaker2', '2'].map((voice) => samplesOf(engine, 'Hello.', { voice })),
    )
    assert.deepEqual(unnamed, first)
    assert.deepEqual(numbered, named)
    assert.notDeepEqual(named, first)
  })

  test('finds a name through the ids in its settings, not their order', async (t) => {
    const renamed = await loadWith(t, { speaker_id_map: { alto: 2, bass: 0 } })
    assert.deepEqual(renamed.info.voices, ['bass', '1', 'alto'])
    const { request, ...expected } = miniatureCases[2]
    await assertSpeaksAs(renamed, { request: { ...request, voice: 'alto' }, ...expected })
  })

  test('lists its speakers when asked for another', async () => {
    for (const voice of ['nobody', '3']) {
      await assert.rejects(engine.synthesize('Hello.', { voice }), {
        code: 'ERR_INVALID_OPTION',
        message: /speaker0, speaker1, speaker2/,
      })
    }
  })

  test('skips a symbol that it lacks, and names it', async () => {
    const { samples, warnings } = await engine.synthesize('hɛʘlə', PHONEMES)
    assert.deepEqual(samples, await samplesOf(engine, 'hɛlə', PHONEMES))
    assert.match(warnings.join(), /ʘ/)
  })

  test('in another language takes phonemes as they are', async (t) => {
    const german = await loadWith(t, { espeak: { voice: 'de' }, language: { code: 'de_DE' } })
    assert.deepEqual(german.info.languages, ['de-DE'])
    await assertSpeaksAs(german, miniatureCases[0])
  })

  test('reads the letters themselves where it was trained on them', async (t) => {
    const letters = await loadWith(t, { phoneme_type: 'text', language: { code: 'pt_PT' } })
    assert.deepEqual(
      await samplesOf(letters, 'Amanhã.', UNSHAPED),
      await samplesOf(engine, 'amanha\u0303.', { phonemes: true }),
    )
  })
})
