'use strict'
// `npm run test:real -- chatterbox`: downloads the three models, about 9 GB, and takes some minutes on a CPU.

const assert = require('node:assert/strict')
const { test } = require('node:test')

const { Engine } = require('../../index')
const { energy } = require('../support/samples')

const ENGLISH = 'The ferry left the harbour at six, just as the first shops were raising their shutters.'
const FRENCH = 'Le bateau a quitté le port à six heures, au moment où les premières boutiques ouvraient.'
const FRAME = 960

/** How much a frame resembles itself one period later, at the best pitch from 60 to 400 Hz. */
function periodicity(frame) {
  const shifted = (lag) => frame.subarray(lag).reduce((sum, value, index) => sum + value * frame[index], 0)
  return Math.max(...Array.from({ length: 340 }, (_, index) => shifted(60 + index))) / energy(frame)
}

/** Speech has pauses and vowels, and a wrong port gives steady noise or a steady buzz. */
function assertIsSpeech(samples) {
  const seconds = samples.length / 24_000
  assert.ok(seconds > 3 && seconds < 10, `${seconds} s is not the length of the sentence`)
  const frames = Array.from({ length: Math.floor(samples.length / FRAME) }, (_, index) =>
    samples.subarray(index * FRAME, (index + 1) * FRAME),
  ).sort((a, b) => energy(b) - energy(a))
  assert.ok(energy(frames[0]) > 300 * energy(frames.at(-3)), 'there are no pauses')
  const loudest = frames.slice(0, 20)
  assert.ok(loudest.filter((frame) => periodicity(frame) > 0.4).length > 12, 'the loudest frames have no pitch')
}

for (const [model, text, options] of [
  ['chatterbox-turbo', ENGLISH],
  ['chatterbox', ENGLISH],
  ['chatterbox-multilingual', FRENCH, { language: 'fr' }],
]) {
  test(`${model} speaks a sentence and stops by itself, whole or streamed`, async (t) => {
    const engine = await Engine.load(model)
    t.after(() => engine.dispose())
    const { samples, warnings } = await engine.synthesize(text, { ...options, seed: 1 })
    assert.deepEqual(warnings, [])
    assertIsSpeech(samples)
    let streamed = []
    for await (const chunk of engine.stream(text, { ...options, seed: 1 })) streamed = [...streamed, ...chunk.samples]
    assert.equal(streamed.length, samples.length)
    assertIsSpeech(Float32Array.from(streamed))
  })
}
