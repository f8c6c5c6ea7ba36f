'use strict'
// Reading and comparing samples.

const assert = require('node:assert/strict')
const fs = require('node:fs')

const energy = (values) => values.reduce((sum, value) => sum + value ** 2, 0)

/** A copy, as the bytes may be unaligned. */
const floatsOf = (bytes) => new Float32Array(Uint8Array.from(bytes).buffer)

/** The samples of a mono WAV file of 32-bit floats. */
function readWav(file) {
  const bytes = fs.readFileSync(file)
  return floatsOf(bytes.subarray(bytes.indexOf('data') + 8))
}

/** The difference is at least `least` decibels below `expected`. Returns by how many it is. */
function assertAgrees(actual, expected, least, name = 'the signal') {
  assert.equal(actual.length, expected.length, `${name} has ${actual.length} values, not ${expected.length}`)
  const decibels = 10 * Math.log10(energy(expected) / energy(expected.map((value, index) => actual[index] - value)))
  assert.ok(decibels >= least, `${name} agrees to ${decibels} dB`)
  return decibels
}

/** Load options, each with the decibels to which it agrees with an outside reference, given those of `exactMath`. */
const exactAndDefault = (exact) => [
  [{ exactMath: true }, exact],
  [{}, 50],
]

/** Decibels to which a model agrees with itself on other hardware. */
const USUAL_AGREEMENT = 50
const AGREEMENT_BY_MODEL = {
  // Its vocoder reads phases, which rounding can turn by a whole circle, so its waveform is only ever close. Its exact
  // test is stage by stage.
  kokoro: 20,
}

/** The same model on other hardware. */
function assertSpeaksAlike(t, name, actual, expected) {
  const least = AGREEMENT_BY_MODEL[name] ?? USUAL_AGREEMENT
  t.diagnostic(`${name}: ${assertAgrees(actual, expected, least, name).toFixed()} dB`)
}

module.exports = { assertAgrees, assertSpeaksAlike, energy, exactAndDefault, floatsOf, readWav }
