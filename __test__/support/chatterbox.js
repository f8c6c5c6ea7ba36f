'use strict'
// The inputs and the results of quality/chatterbox/parity.py.

const assert = require('node:assert/strict')
const path = require('node:path')

const FIXTURES = path.join(__dirname, '..', 'fixtures', 'chatterbox')

/** `made_up_clip` of quality/chatterbox/cloning.py, at 24 kHz. */
const CLIP = Float32Array.from({ length: 157_300 }, (_, index) => {
  const time = index / 24_000
  const phase = 2 * Math.PI * (140 * time + 9 * Math.sin(3 * time))
  let sound = 0.2 * Math.sin(index ** 2 * 0.731)
  for (let k = 1; k <= 20; k++) sound += (Math.sin(k * phase) * (1 + Math.sin(k + 5 * time * Math.sqrt(k)))) / k
  return 0.1 * sound * (time > 0.4 && time < 6.1 ? 0.02 + Math.sin(7 * time) ** 2 : 0.01)
})

function relativeError(actual, { length, step, values }) {
  assert.equal(actual.length, length)
  return Math.hypot(...values.map((value, index) => value - actual[index * step])) / Math.hypot(...values)
}

module.exports = { CLIP, FIXTURES, relativeError }
