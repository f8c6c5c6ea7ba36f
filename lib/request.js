'use strict'
// One request to an engine: feeds its job text as it asks, and keeps the job's output until the caller takes it.

const { typeName } = require('./checks')
const { BreezeError, abortError } = require('./errors')
const { Job } = require('./scheduling/job')
const { watchSignal } = require('./signals')

/**
 * @import { LoadOptions, Signal, SpeechProgress } from '../index'
 * @import { NativeTask, Report } from './native'
 * @import { Scheduler } from './scheduling/scheduler'
 * @import { Purpose } from './scheduling/urgency'
 * @import { Source } from './source'
 *
 * @typedef {object} Host Its engine.
 * @property {Scheduler} scheduler
 * @property {LoadOptions['phonemizer']} phonemizer
 * @property {(request: Request) => void} admit Throws if the engine has too many requests.
 * @property {(request: Request) => void} forget
 *
 * @typedef {object} Terms
 * @property {Purpose['kind']} kind
 * @property {Source} [source]
 * @property {Signal} [signal]
 * @property {number | false} [flushAfter]
 * @property {(progress: SpeechProgress) => void} [onProgress] For a task that tells how much it has spoken.
 */

/** @param {any} output */
const isPause = (output) => output[1].isPause

/** @template [Output=unknown] One of a {@link Report}'s chunks, or all of its pieces. */
class Request {
  task
  #job
  /** @type {Host | undefined} Until it is closed, so that a finished stream does not keep its engine alive. */
  #host
  #kind
  #source
  #stopWatching = () => {}
  /** @type {Output[]} */
  #outbox = []
  /** @type {((output: Output | undefined) => void) | undefined} */
  #reader
  #hasStarted = false
  #isFilling = false
  #flushAfter
  /** Whether text has come since waiting last flushed it. */
  #hasUnflushedText = false
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #flushTimer

  /**
   * Nothing runs until the first call of {@link next}.
   * @param {NativeTask} task
   * @param {Host} host
   * @param {Terms} terms
   */
  constructor(task, host, { kind, source, signal, flushAfter = false, onProgress }) {
    this.task = task
    this.#host = host
    this.#kind = kind
    this.#source = source
    this.#flushAfter = flushAfter
    this.#job = new Job(task, (report) => {
      for (const { phase, loaded, total } of report.progress)
        if (/** @type {string} */ (phase) === 'speak') onProgress?.({ phase: 'speak', loaded, total })
      this.#receive(report)
    })
    void this.#job.ended.then(() => this.#hand())
    this.#stopWatching = watchSignal(signal, () => void this.abort(abortError(signal?.reason)))
  }

  get isClosed() {
    return this.#host === undefined
  }

  /** The task's own, once {@link next} has given `undefined`. */
  get result() {
    return this.#job.result
  }

  /**
   * The next output, or `undefined` after the last. A task's failure comes after the output that it had made, and an
   * abort at once. Await each call before the next.
   * @returns {Promise<Output | undefined>}
   */
  async next() {
    /** @type {Promise<Output | undefined>} */
    const handed = new Promise((resolve) => (this.#reader = resolve))
    this.#hand()
    if (!this.#hasStarted && this.#host) this.#start(this.#host)
    const output = await handed
    if (output === undefined) await this.#job.outcome()
    return output
  }

  /** @param {unknown} error What the caller gets, unless the request has failed already. */
  abort(error) {
    const ended = this.#job.abort(error)
    this.#outbox = []
    if (this.#host) {
      this.#stopWatching()
      this.#stopFlushTimer()
      this.#host.forget(this)
      this.#host = undefined
      void this.#source?.close()
    }
    return ended
  }

  /** Frees whatever it still holds. Every request that was started must come to this, or to {@link abort}. */
  close() {
    return this.abort(abortError())
  }

  /** @param {Host} host */
  #start(host) {
    this.#hasStarted = true
    try {
      host.admit(this)
    } catch (error) {
      return void this.abort(error)
    }
    this.#feed()
    this.#job.start(host.scheduler, { kind: this.#kind, characters: this.#source?.characters })
  }

  /** @param {Report} report */
  #receive(report) {
    const { chunks, pieces } = report
    if (report.state === 'needsPhonemes') this.#phonemize(report.question).catch((error) => this.abort(error))
    this.#outbox.push(.../** @type {Output[]} */ (chunks.length > 0 ? chunks : pieces.length > 0 ? [pieces] : []))
    this.#hand()
  }

  /** @param {{ text: string, language: string }} clause */
  async #phonemize({ text, language }) {
    const ipa = await this.#host?.phonemizer?.call(undefined, text, language)
    if (this.isClosed) return
    if (typeof ipa !== 'string')
      throw new BreezeError('ERR_PHONEMIZER', `The phonemizer must give a string of IPA, not ${typeName(ipa)}`)
    this.#job.answer(ipa)
  }

  /** Gives a waiting caller what there is. A stream then works only until it is one chunk of speech ahead. */
  #hand() {
    if (this.#reader && (this.#outbox.length > 0 || this.#job.isOver)) {
      this.#reader(this.#outbox.shift())
      this.#reader = undefined
    }
    this.#job.isWanted = this.#kind !== 'stream' || this.#outbox.every(isPause)
    if (!this.#job.isWanted || this.isClosed) return
    if (this.#job.wantsText) this.#feed()
    this.#job.wake()
  }

  #feed() {
    const source = this.#source
    if (!source || this.#isFilling) return
    if (source.isReady) return this.#push(source)
    this.#isFilling = true
    const push = () => {
      this.#isFilling = false
      if (!this.isClosed) this.#push(source)
    }
    source.fill().then(push, (error) => this.abort(error))
    if (this.#hasUnflushedText && this.#flushAfter !== false)
      this.#flushTimer ??= setTimeout(() => this.#flushSentence(), this.#flushAfter)
  }

  /** @param {Source} source */
  #push(source) {
    const { text, isLast, isFlushed } = source.take()
    // Empty tokens do not put the flush off.
    if (text !== '' || isLast || isFlushed) {
      this.#stopFlushTimer()
      this.#hasUnflushedText = !isFlushed
    }
    this.#job.pushText(text, isLast)
    if (isFlushed) this.#job.flush(false)
  }

  #flushSentence() {
    this.#flushTimer = undefined
    this.#hasUnflushedText = false
    this.#job.flush(true)
  }

  #stopFlushTimer() {
    if (this.#flushTimer !== undefined) clearTimeout(this.#flushTimer)
    this.#flushTimer = undefined
  }
}

module.exports = { Request }
