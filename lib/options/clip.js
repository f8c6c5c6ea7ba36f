'use strict'
// A recording to clone: the forms in which callers give it, and the one in which the addon takes it.

const check = require('../checks')
const { checkLimit } = require('../limits')
const { SAMPLE_RATES } = require('./declarations')

/** @typedef {{ path?: string, bytes?: Uint8Array, sampleRate?: number, holdsSamples?: boolean }} Clip */

/** @type {import('../checks').Check<Clip>} */
function clip(value, name) {
  const { samples, sampleRate } = Object(value)
  if (check.typeName(samples) === 'Float32Array')
    return { ...clip(samples, name), sampleRate: check.integer(...SAMPLE_RATES)(sampleRate, 'sampleRate') }
  const type = check.typeName(value)
  if (!['Float32Array', 'Uint8Array', 'ArrayBuffer'].includes(type)) {
    if (typeof value === 'string' || 'protocol' in Object(value)) return { path: check.path(value, name) }
    throw check.invalid(name, "a path, an audio file's bytes, or samples", value)
  }
  const view =
    type === 'ArrayBuffer' ? new Uint8Array(/** @type {ArrayBuffer} */ (value)) : /** @type {Uint8Array} */ (value)
  checkLimit('clipBytes', view.byteLength, 'bytes for a clip')
  return { bytes: new Uint8Array(view.buffer, view.byteOffset, view.byteLength), holdsSamples: type === 'Float32Array' }
}

/**
 * A checked reference as the addon takes it.
 * @param {Record<string, any>} reference
 * @param {number} engineRate For samples that come without a rate.
 * @returns {[json: string, bytes: Uint8Array]}
 */
function encodeReference({ audio, text, sampleRate }, engineRate) {
  const { path, bytes = new Uint8Array(0), holdsSamples } = /** @type {Clip} */ (audio)
  const rate = holdsSamples ? (audio.sampleRate ?? sampleRate ?? engineRate) : undefined
  return [JSON.stringify({ path, text, sampleRate: rate }), bytes]
}

module.exports = { clip, encodeReference }
