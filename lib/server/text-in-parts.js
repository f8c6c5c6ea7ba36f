'use strict'

const { Readable } = require('node:stream')
const { FLUSH } = require('../..')
const { Refusal, asRefusal, badRequest } = require('./errors')
const { checkLength } = require('./fields')

/**
 * @import { Settings } from './settings'
 * @import { Work } from './work'
 */

/** A text that a client sends while it is being spoken. If it grows too long, or stops coming, its work is aborted. */
class TextInParts {
  isOpen = true
  #settings
  #tokens = new Readable({ objectMode: true, read() {} }).on('error', () => {})
  #characters = 0
  /** What is pushed without text in between would pile up unseen by the limit on length. */
  #isFlushed = true
  #timer
  /** @type {Work | undefined} */
  #work
  /** @type {Refusal | undefined} */
  #failure

  /** @param {Settings} settings */
  constructor(settings) {
    this.#settings = settings
    const stall = () => this.#fail(new Refusal(408, 'client_stalled', `No text came for ${settings.timeout} seconds`))
    this.#timer = setTimeout(stall, 1000 * settings.timeout)
  }

  /**
   * @param {Work} work
   * @returns {AsyncIterable<string | typeof FLUSH>}
   */
  readBy(work) {
    this.#work = work
    work.characters = this.#characters
    if (this.#failure) throw this.#failure
    return this.#tokens
  }

  /** @param {unknown} text */
  add(text) {
    if (!this.isOpen || text === '') return
    try {
      if (typeof text !== 'string') throw badRequest(undefined, 'A part of the text must be a string')
      checkLength(this.#characters + text.length, this.#settings)
      this.#characters += text.length
    } catch (error) {
      return this.#fail(asRefusal(error))
    }
    if (this.#work) this.#work.characters = this.#characters
    this.#timer.refresh()
    this.#isFlushed = false
    this.#tokens.push(text)
  }

  flush() {
    if (this.isOpen && !this.#isFlushed) this.#tokens.push(FLUSH)
    this.#isFlushed = true
  }

  /** Every one must come to this. */
  end() {
    if (this.isOpen) this.#tokens.push(null)
    this.#shut()
  }

  /** @param {Refusal} refusal */
  #fail(refusal) {
    this.#shut()
    this.#failure = refusal
    this.#work?.abort(refusal)
  }

  #shut() {
    this.isOpen = false
    clearTimeout(this.#timer)
  }
}

module.exports = { TextInParts }
