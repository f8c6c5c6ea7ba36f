'use strict'
// The audio that a caller gives to be encoded or played: one `Audio`, or a stream of them.

const check = require('./checks')
const { isIterable, readerOf } = require('./iteration')

/**
 * @import { Sound } from '../index'
 * @import { Reader } from './iteration'
 */

/** In samples: about a second, which takes a few milliseconds to encode. */
const PART_LENGTH = 2 ** 15
const checkRate = check.integer(1, 2 ** 30)

/**
 * A plain object will do, such as an `Audio` that came from another thread.
 * @param {unknown} value
 * @returns {Sound}
 */
function checkSound(value) {
  const { samples, sampleRate } = Object(value)
  if (check.typeName(samples) !== 'Float32Array')
    throw check.invalid('Audio', 'an Audio, with its samples in a Float32Array', value)
  return { samples, sampleRate: checkRate(sampleRate, 'The sampleRate of audio') }
}

/**
 * As the addon takes samples.
 * @param {Float32Array} samples
 */
function bytesOf(samples) {
  return new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength)
}

/** Hands out the samples in short parts. A chunk with none gives an empty part, which still tells its rate. */
class Sounds {
  /** @type {number | undefined} The samples in all, if that is known ahead. */
  length
  isClosed = false
  #origin
  /** @type {Reader | undefined} */
  #reader
  /** @type {Sound | undefined} */
  #rest
  #isBusy = true
  #hasEnded = false
  #interrupt = () => {}

  /** @param {unknown} origin */
  constructor(origin) {
    const isStream = isIterable(origin) && typeof origin !== 'string' && !ArrayBuffer.isView(origin)
    const whole = isStream ? undefined : checkSound(origin)
    this.#origin = whole ? [whole] : origin
    this.length = whole?.samples.length
  }

  /** @returns {Promise<Sound | undefined>} Nothing at the end, and at once when it is closed. */
  async next() {
    if (this.isClosed || this.#hasEnded) return undefined
    const sound = this.#rest ?? (await this.#read())
    if (!sound) return undefined
    const { samples, sampleRate } = sound
    this.#rest = samples.length > PART_LENGTH ? { samples: samples.subarray(PART_LENGTH), sampleRate } : undefined
    return { samples: samples.subarray(0, PART_LENGTH), sampleRate }
  }

  /** Stops the source. Never rejects. Do not await it: a source that is stuck may not answer. */
  async close() {
    if (this.isClosed) return
    this.isClosed = true
    this.#rest = undefined
    this.#interrupt()
    try {
      if (!this.#hasEnded) await (this.#reader ?? readerOf(this.#origin)).close(this.#isBusy)
    } catch {
      // Whoever stops has no use for the source's failure.
    }
  }

  async #read() {
    this.#isBusy = true
    /** @type {{ done?: boolean, value?: unknown }} */
    const { done, value } = await new Promise((resolve, reject) => {
      this.#interrupt = () => resolve({ done: true })
      Promise.resolve((this.#reader ??= readerOf(this.#origin)).next()).then(resolve, reject)
    })
    this.#isBusy = false
    this.#hasEnded = Boolean(done)
    return done ? undefined : checkSound(value)
  }
}

module.exports = { Sounds, bytesOf, checkSound }
