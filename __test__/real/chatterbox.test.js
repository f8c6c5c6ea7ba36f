'use strict'
// `npm run test:real -- chatterbox`: downloads the five models, about 13 GB, and takes some minutes each on a CPU.

const assert = require('node:assert/strict')
const { test } = require('node:test')

const { Audio, Engine } = require('../../index')
const { SAMPLE_RATE, measure } = require('../../lib/cli/acoustics')
const { modelNames } = require('../../lib/tools')
const { assertPassesCheck } = require('../support/check')
const { collect } = require('../support/engines')

const TEXT = 'The ferry left the harbour at six, just as the first shops were raising their shutters.'

for (const model of modelNames().filter((name) => name.startsWith('chatterbox'))) {
  test(`${model} passes the check`, async () => {
    for (const language of model.includes('multilingual') ? ['en', 'fr'] : ['en'])
      await assertPassesCheck([model, '--language', language])
  })

  test(`${model} streams speech, and converts it to speech as long`, async (t) => {
    const [engine, options] = [await Engine.load(model), { seed: 1, sampleRate: SAMPLE_RATE, loudness: false }]
    t.after(() => engine.dispose())
    const streamed = Audio.concat(await collect(engine.stream(TEXT, { ...options, pauses: false })))
    for (const { samples } of [streamed, await engine.convertVoice({ audio: streamed }, options)]) {
      const { seconds, pauseDepth, pitched } = measure(samples)
      assert.ok(Math.abs(seconds - streamed.duration) < 0.1 && pauseDepth > 25 && pitched > 0.5)
    }
  })
}
