'use strict'
// One utterance as chunks of audio: feeds it text as it asks, and stays one chunk ahead of its reader.

const { Audio } = require('./audio')
const check = require('./checks')
const { abortError } = require('./errors')
const { checkLimit } = require('./limits')

/**
 * @import { Job } from './job'
 * @import { NativeTask } from './native'
 * @typedef {AsyncIterator<unknown> | Iterator<unknown>} Tokens
 */

/**
 * @param {unknown} source
 * @returns {Tokens | string}
 */
function tokensOf(source) {
  if (typeof source === 'string') return source
  const iterate = Object(source)[Symbol.asyncIterator] ?? Object(source)[Symbol.iterator]
  if (typeof iterate !== 'function') throw check.invalid('text', 'a string or an iterable of strings', source)
  return iterate.call(source)
}

class Speech {
  #task
  #job
  #tokens
  #needsText = true
  #hasAllText = false
  #done = false
  /** The first half of a surrogate pair, whose second is still to come. */
  #heldBack = ''

  /**
   * @param {NativeTask} task
   * @param {Job} job
   * @param {Tokens | string} tokens
   */
  constructor(task, job, tokens) {
    this.#task = task
    this.#job = job
    this.#tokens = tokens
  }

  async *chunks() {
    try {
      let chunks = await this.#nextChunks()
      while (chunks.length > 0) {
        const ahead = this.#nextChunks()
        // Its failure is seen when it is awaited, or not at all if the reader leaves first.
        ahead.catch(() => {})
        for (const chunk of chunks) {
          this.#job.throwIfCancelled()
          yield new Audio({ ...chunk, timings: Object.fromEntries(chunk.timings) })
        }
        chunks = await ahead
      }
    } finally {
      await this.#job.abort(abortError())
      // Not awaited: a source that is stuck in `next` would never answer.
      if (!this.#hasAllText) this.#closeSource().catch(() => {})
    }
  }

  /** None once the utterance is over. */
  async #nextChunks() {
    while (!this.#done) {
      if (this.#needsText) await this.#feed()
      const { chunks, state } = await this.#job.advance()
      this.#needsText = state === 'needsText'
      this.#done = state === 'done'
      if (chunks.length > 0) return chunks
    }
    return []
  }

  async #feed() {
    if (typeof this.#tokens === 'string') return this.#push(this.#tokens, true)
    const { done = false, value } = await this.#job.until(this.#tokens.next())
    this.#push(done ? '' : value, done)
  }

  async #closeSource() {
    if (typeof this.#tokens !== 'string') await this.#tokens.return?.()
  }

  /**
   * @param {unknown} token
   * @param {boolean} done
   */
  #push(token, done) {
    if (typeof token !== 'string')
      throw check.invalid('Streamed text', 'strings (give a byte stream an encoding)', token)
    checkLimit('streamCharacters', token.length, 'characters in one string. Stream it in parts')
    const text = this.#heldBack + token
    this.#heldBack = !done && /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : ''
    this.#hasAllText = done
    this.#task.pushText(text.slice(0, text.length - this.#heldBack.length), done)
  }
}

module.exports = { Speech, tokensOf }
