'use strict'
// Drives a native task: JavaScript asks for every slice, so back-pressure, fairness and cancelling all happen here.

const { reportMemory } = require('./addon')
const { BreezeError, abortError } = require('./errors')
const { Semaphore } = require('./semaphore')
const { watchSignal } = require('./signals')

/**
 * @import { PreviewPiece, Progress, Signal } from '../index'
 * @import { Chunk, NativeTask, Report } from './native'
 * @typedef {Chunk & { samples: Float32Array }} AudioChunk
 * @typedef {{ chunks: AudioChunk[], pieces: PreviewPiece[], state: Report['state'] }} Advance
 * @typedef {{ signal?: Signal, onProgress?: (progress: Progress) => void }} Watchers
 */

/** Each started request holds state, such as a KV cache, so only this many compete for slices. */
const MOST_RUNNING = 8

/** The queues of one engine. A job that waits in them holds no thread. */
class Lane {
  slice = new Semaphore(1)
  running = new Semaphore(MOST_RUNNING)
}

class Job {
  #task
  #lane
  #watchers
  #stopWatching
  /** @type {{ error: unknown } | undefined} */
  #aborted
  /** Ends the current wait early. */
  #interrupt = () => {}
  /** @type {Promise<Advance> | undefined} */
  #advancing
  #cancelled = false
  #started = false
  #holdsPlace = false
  #over = false
  /** @type {unknown} */
  result

  /**
   * @param {NativeTask} task
   * @param {Watchers} [watchers]
   * @param {Lane} [lane]
   */
  constructor(task, watchers = {}, lane = undefined) {
    this.#task = task
    this.#lane = lane
    this.#watchers = watchers
    this.#stopWatching = watchers.signal && watchSignal(watchers.signal, this.#onSignal)
    if (watchers.signal?.aborted) this.#onSignal()
  }

  #onSignal = () => void this.abort(abortError(this.#watchers.signal?.reason))

  /** Runs to the end, and gives the task's result. */
  async run() {
    do await this.advance()
    while (!this.#over)
    return this.result
  }

  /**
   * Runs slices until there is audio or a preview's piece, the task needs text, or it is done.
   * @returns {Promise<Advance>}
   */
  async advance() {
    if (this.#aborted) {
      await this.abort(undefined)
      this.#throwIfAborted()
    }
    return this.#advanceOnce()
  }

  #advanceOnce() {
    return (this.#advancing ??= this.#runSlices().finally(() => {
      this.#advancing = undefined
      this.#giveUpPlaceIfIdle()
    }))
  }

  /**
   * Makes the job fail with `error`, unless it already has an error.
   * @param {unknown} error
   * @returns {Promise<void>} Settles, never by rejecting, once the task has freed all that it held.
   */
  async abort(error) {
    this.#aborted ??= { error }
    this.#cancelled = true
    this.#task.cancel()
    this.#interrupt()
    while (!this.#over) await this.#advanceOnce().catch(() => {})
  }

  /** Not if the task failed by itself: audio from before that is still good. */
  throwIfCancelled() {
    // The signal is not watched once the task is over, which is before its last audio is read.
    if (this.#watchers.signal?.aborted) this.#onSignal()
    if (this.#cancelled) this.#throwIfAborted()
  }

  #throwIfAborted() {
    if (this.#aborted) throw this.#aborted.error
  }

  /**
   * Waits for something outside, but no longer than the job lives.
   * @template T
   * @param {T | PromiseLike<T>} promise
   * @returns {Promise<T>}
   */
  until(promise) {
    return new Promise((resolve, reject) => {
      this.#interrupt = () => reject(this.#aborted?.error)
      Promise.resolve(promise).then(resolve, reject)
      if (this.#aborted) this.#interrupt()
    })
  }

  /** @returns {Promise<Advance>} */
  async #runSlices() {
    try {
      if (!this.#started && this.#lane) this.#holdsPlace = await this.#enter(this.#lane.running)
      this.#started = true
      for (;;) {
        const report = await this.#takeTurn()
        const chunks = report.chunks.map(([length, chunk]) => ({ ...chunk, samples: this.#readSamples(length) }))
        if (report.state === 'failed' || report.state === 'done') this.#end()
        if (report.state === 'failed')
          this.#aborted ??= { error: new BreezeError(report.error.code, report.error.message) }
        if (report.state === 'done') this.result = report.result
        if (this.#over) this.#throwIfAborted()
        if (report.state === 'waiting') await sleep(report.delay)
        const { pieces, state } = report
        const needsCaller = chunks.length > 0 || pieces.length > 0 || state === 'needsText'
        if (this.#over || (needsCaller && !this.#aborted)) return { chunks, pieces, state }
      }
    } catch (error) {
      this.#end()
      throw error
    }
  }

  /** One slice, and any more that finish its graph. */
  async #takeTurn() {
    const inLane = this.#lane !== undefined && (await this.#enter(this.#lane.slice))
    try {
      for (;;) {
        await new Promise((resolve) => this.#task.step(() => resolve(undefined)))
        /** @type {Report} */
        const report = JSON.parse(this.#task.report())
        report.progress.forEach(this.#reportProgress)
        if (report.state === 'awaitingTurn') await sleep(report.delay)
        else if (report.state !== 'midGraph' || report.chunks.length > 0) return report
      }
    } finally {
      if (inLane) this.#lane?.slice.release()
    }
  }

  /**
   * An aborted job only unwinds, which needs no place.
   * @param {Semaphore} semaphore
   * @returns {Promise<boolean>} Whether a place is now held.
   */
  #enter(semaphore) {
    return new Promise((resolve) => {
      if (this.#aborted) return resolve(false)
      const admit = () => resolve(true)
      this.#interrupt = () => {
        semaphore.withdraw(admit)
        resolve(false)
      }
      semaphore.request(admit)
    })
  }

  /** A stream that waits for its reader or its text must not keep others from starting: they may be what it waits for. */
  #giveUpPlaceIfIdle() {
    if (this.#holdsPlace) setTimeout(() => this.#advancing ?? this.#giveUpPlace(), 0)
  }

  #giveUpPlace() {
    if (this.#holdsPlace) this.#lane?.running.release()
    this.#holdsPlace = false
  }

  #end() {
    if (this.#over) return
    this.#over = true
    this.#giveUpPlace()
    this.#stopWatching?.()
    reportMemory()
  }

  /** @param {Progress} progress */
  #reportProgress = (progress) => {
    try {
      if (!this.#aborted) this.#watchers.onProgress?.(progress)
    } catch (error) {
      void this.abort(error)
    }
  }

  /** @param {number} length */
  #readSamples(length) {
    const samples = new Float32Array(length)
    this.#task.readPayload(new Uint8Array(samples.buffer))
    return samples
  }
}

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds))
}

module.exports = { Job, Lane }
