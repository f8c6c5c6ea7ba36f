'use strict'
// All that a request gives apart from its timings, as JSON that two checkouts can be compared by.

const { createHash } = require('node:crypto')

/**
 * @import { Audio, Engine, Reference, SpeechOptions } from '../index'
 * @typedef {object} Request
 * @property {string | string[]} text A list is a stream's tokens.
 * @property {SpeechOptions} [options]
 * @property {boolean} [stream]
 * @property {Reference} [clone] Makes a voice with `createVoice`, and speaks in it.
 */

/**
 * @typedef {object} Outcome
 * @property {string} [error] The code of a failure.
 * @property {string} [voice] The hash of a created voice's bytes.
 * @property {ReturnType<typeof describe>[]} chunks Those before a failure too. `synthesize` gives one.
 */

/** @param {ArrayBufferView} view */
const hash = ({ buffer, byteOffset, byteLength }) =>
  createHash('sha256')
    .update(new Uint8Array(buffer, byteOffset, byteLength))
    .digest('hex')

/** @param {Audio} audio */
function describe({ samples, sampleRate, text, words, warnings }) {
  return { length: samples.length, sampleRate, samples: hash(samples), text, words, warnings }
}

/**
 * @param {Engine} engine
 * @param {Request} request
 */
async function outcomeOf(engine, { text, options, stream, clone }) {
  /** @type {Outcome} */
  const outcome = { chunks: [] }
  try {
    if (clone) {
      const voice = await engine.createVoice(clone)
      outcome.voice = hash(voice.toBytes())
      options = { ...options, voice }
    }
    const chunks = stream
      ? engine.stream(text, options)
      : [await engine.synthesize(/** @type {string} */ (text), options)]
    for await (const chunk of chunks) outcome.chunks.push(describe(chunk))
  } catch (error) {
    outcome.error = Object(error).code ?? String(error)
  }
  return outcome
}

module.exports = { outcomeOf }
