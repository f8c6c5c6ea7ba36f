'use strict'
// A request's text, from a string or from a source that is still making it, in parts of a bounded size.

const check = require('./checks')
const { checkLimit } = require('./limits')

/** In characters: about a minute of speech. The addon holds little more than one part for each request. */
const PART_LENGTH = 1024
/** From the registry of symbols, so that two copies of this package agree on it. */
const FLUSH = Symbol.for('breeze-tts.flush')

/**
 * @typedef {{ text: string, isLast: boolean, isFlushed: boolean }} Part
 *
 * @typedef {object} Tokens
 * @property {() => IteratorResult<unknown> | Promise<{ done?: boolean, value?: unknown }>} next
 * @property {(isBusy: boolean) => unknown} close `isBusy` unless it has given a token and was not asked for the next.
 */

/**
 * An iterator's `return` waits behind a `next` that is pending, and does nothing before the first. So streams are
 * closed by their own means.
 * @param {any} source
 * @returns {Tokens}
 */
function tokensOf(source) {
  if (typeof source.getReader === 'function') {
    const reader = source.getReader()
    const release = () => reader.releaseLock()
    const next = async () => {
      const token = await reader.read()
      if (token.done) release()
      return token
    }
    return { next, close: () => reader.cancel().finally(release) }
  }
  const iterator = (source[Symbol.asyncIterator] ?? source[Symbol.iterator]).call(source)
  return {
    next: () => iterator.next(),
    close(isBusy) {
      if (isBusy && typeof source.pipe === 'function') source.destroy?.()
      return iterator.return?.()
    },
  }
}

class Source {
  /** The length of a string, which is known ahead. */
  characters
  #origin
  /** @type {Tokens | undefined} */
  #tokens
  #unsent = ''
  #hasEnded = false
  #isBusy = true
  #hasFlush = false

  /** @param {unknown} origin */
  constructor(origin) {
    const { [Symbol.asyncIterator]: iterateAsync, [Symbol.iterator]: iterate } = Object(origin)
    if (typeof (iterateAsync ?? iterate) !== 'function')
      throw check.invalid('text', 'a string or an iterable of strings', origin)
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
    const { done = false, value } = await (this.#tokens ??= tokensOf(this.#origin)).next()
    this.#isBusy = false
    this.#hasEnded ||= done
    if (!done) this.#add(value)
  }

  /** Never rejects. Do not await it: a source that is stuck may not answer. */
  async close() {
    if (this.#hasEnded) return
    this.#hasEnded = true
    try {
      await (this.#tokens ?? tokensOf(this.#origin)).close(this.#isBusy)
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
  }
}

module.exports = { FLUSH, Source }
