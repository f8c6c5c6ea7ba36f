'use strict'
// One request that the server has accepted, in any protocol: its engine, its pace, and what is logged of it.

const { Refusal, cancelled } = require('./errors')
const { PCM_RATE } = require('./fields')

/**
 * @import { Engines } from './engines'
 * @import { Model } from './models'
 * @import { Settings } from './settings'
 */

const PCM_BYTES_A_SECOND = 2 * PCM_RATE

class Work {
  /** @type {Model | undefined} */
  model
  characters = 0
  /** Of the audio made so far. */
  seconds = 0
  /** Of that audio, encoded. */
  bytes = 0
  /** @type {number | undefined} Seconds from the start until there was audio to send. */
  firstAudio
  #engines
  #controller = new AbortController()
  #start = performance.now()
  #release = () => {}

  /**
   * @param {Engines} engines
   * @param {Settings} settings
   */
  constructor(engines, settings) {
    this.#engines = engines
    this.settings = settings
    this.signal = this.#controller.signal
  }

  /** @param {Refusal} [reason] */
  abort(reason = cancelled()) {
    this.#controller.abort(reason)
  }

  /**
   * The engine is kept until the work ends. Call it once.
   * @param {Model} model
   */
  async engine(model) {
    this.model = model
    const { engine, release } = await this.#engines.borrow(model, this.signal)
    this.#release = release
    return engine
  }

  /** @param {number} bytes */
  noteAudio(bytes) {
    this.firstAudio ??= (performance.now() - this.#start) / 1000
    this.bytes += bytes
  }

  /**
   * Waits until the system has taken what is written, so that speech is made no faster than the client reads it.
   * @param {(done: (error?: Error | null) => void) => unknown} write
   * @returns {Promise<void>}
   */
  send(write) {
    const { signal } = this
    // A socket is writable again only when much of its buffer has gone. For a client that reads as it plays, that
    // takes the longer the more the format compresses.
    const compression = this.bytes > 0 ? Math.max((PCM_BYTES_A_SECOND * this.seconds) / this.bytes, 1) : 1
    const stall = () => this.abort(new Refusal(408, 'client_stalled', 'The client stopped reading'))
    return new Promise((resolve, reject) => {
      signal.throwIfAborted()
      const timer = setTimeout(stall, 1000 * Math.min(this.settings.timeout * compression, 86_400))
      const settle = () => {
        clearTimeout(timer)
        signal.removeEventListener('abort', settle)
        if (signal.aborted) reject(signal.reason)
        else resolve()
      }
      signal.addEventListener('abort', settle)
      write((error) => (error ? this.abort() : settle()))
    })
  }

  end() {
    this.abort()
    this.#release()
  }
}

module.exports = { Work }
