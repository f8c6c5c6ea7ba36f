'use strict'
// Files that users already have: GGUF files and saved voices as b622a87 wrote them. See fixtures/stored/README.md.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { brotliDecompressSync } = require('node:zlib')
const { Engine, Voice, inspect } = require('..')
const { scratchFolder } = require('./support/programs')
const { assertAgrees } = require('./support/samples')

const FIXTURES = path.join(__dirname, 'fixtures', 'stored')
/** Leaves room for the rounding of other CPUs and later kernels. */
const LEAST_DECIBELS = 40
/** Each model, with the saved voices that it must take. */
const MODELS = {
  piper: [],
  'piper-q8_0': [],
  kokoro: [],
  supertonic: [],
  'supertonic-2': [],
  'supertonic-1': [],
  chatterbox: ['version-1.voice'],
  'chatterbox-multilingual': [],
  'chatterbox-turbo': [],
  breeze: ['version-1.breeze', 'version-2.breeze'],
}

const scratch = scratchFolder()
const LOCAL = { cacheDir: path.join(scratch, 'cache'), offline: true }

const total = (stages, count) => stages.reduce((sum, stage) => sum + stage[count], 0)

function assertAsRecorded(samples, { text, length, step, values }) {
  assert.equal(samples.length, length, `the length of '${text}'`)
  const kept = samples.filter((_, index) => index % step === 0)
  // Random weights give a large constant offset, which would flatter the agreement.
  const mean = values.reduce((sum, value) => sum + value) / values.length
  const centred = (list) => Array.from(list, (value) => value - mean)
  return assertAgrees(centred(kept), centred(values), LEAST_DECIBELS, `'${text}'`)
}

for (const [name, savedVoices] of Object.entries(MODELS)) {
  describe(`${name}'s GGUF file of version 1`, () => {
    const recorded = require(path.join(FIXTURES, `${name}.json`))
    const model = path.join(scratch, `${name}.gguf`)
    let engine
    const speak = async ({ text, options }, more) => (await engine.synthesize(text, { ...options, ...more })).samples

    before(async () => {
      fs.writeFileSync(model, brotliDecompressSync(fs.readFileSync(path.join(FIXTURES, `${name}.gguf.br`))))
      engine = await Engine.load({ model, device: 'cpu', threads: 1, ...LOCAL })
    })
    after(() => engine?.dispose())

    test('opens as it is, with every tensor, voice, language and option', async () => {
      const { path: opened, bytes, info, stages } = await inspect(model, LOCAL)
      assert.deepEqual([opened, bytes], [model, recorded.bytes])
      for (const count of ['tensors', 'parameters', 'bytes'])
        assert.equal(total(stages, count), total(recorded.stages, count), count)
      for (const actual of [info, engine.info]) {
        for (const key of ['family', 'sampleRate', 'license']) assert.equal(actual[key], recorded.info[key])
        assert.equal(actual.voices[0], recorded.info.voices[0])
        // A later release may offer more.
        for (const list of ['voices', 'languages', 'options']) {
          const lost = recorded.info[list].filter((each) => !actual[list].includes(each))
          assert.deepEqual(lost, [], list)
        }
      }
    })

    for (const speech of recorded.speech) {
      test(`speaks as it did with ${JSON.stringify(speech.options)}`, async (t) => {
        t.diagnostic(`${assertAsRecorded(await speak(speech), speech).toFixed()} dB`)
      })
    }

    for (const file of savedVoices) {
      test(`speaks as it did in the voice of ${file}, by path and by bytes`, async () => {
        const [speech, voice] = [recorded.voices[file], path.join(FIXTURES, file)]
        const samples = await speak(speech, { voice })
        assertAsRecorded(samples, speech)
        assert.deepEqual(await speak(speech, { voice: new Voice(fs.readFileSync(voice)) }), samples)
        const voiceless = await speak(speech)
        assert.throws(() => assertAsRecorded(voiceless, speech), assert.AssertionError, 'the voice changes nothing')
      })
    }
  })
}
