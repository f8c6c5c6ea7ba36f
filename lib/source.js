'use strict'
// A request's text, from a string or from a source that is still making it, in parts of a bounded size.

const check = require('./checks')
const { isIterable, readerOf } = require('./iteration')
const { checkLimit } = require('./limits')

/** In characters: about a minute of speech. The addon holds little more than one part for each request. */
const PART_LENGTH = 1024
/** From the registry of symbols, so that two copies of this package agree on it. */
const FLUSH = Symbol.for('breeze-tts.flush')

/**
 * @import { Reader } from './iteration'
 * @typedef {{ text: string, isLast: boolean, isFlushed: boolean }} Part
 */

class Source {
  /** The length of a string, which is known ahead. */
  characters
  /** The characters that have come so far. */
  received = 0
  #origin
  /** @type {Reader | undefined} */
  #tokens
  #unsent = ''
  #hasEnded = false
  #isBusy = true
  #hasFlush = false

  /** @param {unknown} origin */
  constructor(origin) {
    if (!isIterable(origin)) throw check.invalid('text', 'a string or an iterable of strings', origin)
    this.#origin = origin
    if (typeof origin !== 'string') return
    this.characters = origin.length
    this.#add(origin)
    this.#hasEnded = true
  }

  /**
   * The next part, which may be empty, and what comes after it.
   * @returns {Part}
   */
  take() {
    let end = Math.min(this.#unsent.length, PART_LENGTH)
    const isLast = this.#hasEnded && end === this.#unsent.length
    // The halves of a surrogate pair stay together.
    if (!isLast && /[\ud800-\udbff]/.test(this.#unsent.charAt(end - 1))) end--
    const part = this.#unsent.slice(0, end)
    this.#unsent = this.#unsent.slice(end)
    const isFlushed = this.#hasFlush
    this.#hasFlush = false
    return { text: part, isLast, isFlushed }
  }

  /** Whether {@link take} would give any text, or the end. If not, await {@link fill}. */
  get isReady() {
    return this.#hasEnded || !/^[\ud800-\udbff]?$/.test(this.#unsent)
  }

  /** Waits for the source's next token. */
  async fill() {
    this.#isBusy = true
    const { done = false, value } = await (this.#tokens ??= readerOf(this.#origin)).next()
    this.#isBusy = false
    this.#hasEnded ||= done
    if (!done) this.#add(value)
  }

  /** Never rejects. Do not await it: a source that is stuck may not answer. */
  async close() {
    if (this.#hasEnded) return
    this.#hasEnded = true
    try {
      await (this.#tokens ?? readerOf(this.#origin)).close(this.#isBusy)
    } catch {
      // Whoever stops a request has no use for its source's failure.
    }
  }

  /** @param {unknown} token */
  #add(token) {
    // A chat model's stream has no text in many of its events.
    if (token === null || token === undefined) return
    if (token === FLUSH) return void (this.#hasFlush = true)
    if (typeof token !== 'string')
      throw check.invalid('Streamed text', 'strings (give a byte stream an encoding)', token)
    checkLimit('streamCharacters', token.length, 'characters in one string. Stream it in parts')
    this.#unsent += token
    this.received += token.length
  }
}

module.exports = { FLUSH, Source }
