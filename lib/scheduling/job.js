'use strict'
// Drives a native task. JavaScript asks for every slice, so a task that nobody asks for costs nothing but its memory.

const { reportMemory } = require('../addon')
const { BreezeError, abortError } = require('../errors')
const { watchSignal } = require('../signals')
const { Scheduler } = require('./scheduler')

/**
 * @import { Progress, Signal } from '../../index'
 * @import { NativeTask, Report } from '../native'
 * @import { Purpose } from './urgency'
 * @typedef {{ signal?: Signal, onProgress?: (progress: Progress) => void }} Watchers
 */

class Job {
  /** Whether its caller is ready for more output. Call {@link wake} after setting it. */
  isWanted = true
  hasPlace = false
  /** @type {unknown} */
  result
  /** @type {{ error: unknown } | undefined} */
  failure
  #task
  #onReport
  /** @type {Scheduler | undefined} */
  #scheduler
  /** @type {Report['state']} */
  #state = 'ready'
  #isAborted = false
  /** Whether text has come since the present slice was asked for. */
  #hasNewText = false
  #wantsText = false
  /** @type {Promise<unknown> | undefined} */
  #turning
  #markEnded = () => {}
  /** @type {Promise<void>} Settles, never by rejecting, once the task has freed all that it held. */
  ended = new Promise((resolve) => (this.#markEnded = resolve))

  /**
   * @param {NativeTask} task
   * @param {(report: Report) => void} [onReport] After each slice, until the job is aborted. If it throws, that aborts it.
   */
  constructor(task, onReport = () => {}) {
    this.#task = task
    this.#onReport = onReport
  }

  get isOver() {
    return this.#state === 'done' || this.#state === 'failed'
  }

  get canRun() {
    return !this.#isAborted && (this.#state === 'ready' || this.isInStep || this.needsPlace)
  }

  get needsPlace() {
    return this.#state === 'needsPlace'
  }

  get isInStep() {
    return this.#state === 'inStep'
  }

  get wantsText() {
    return this.#state === 'needsText' || (this.#wantsText && !this.isOver)
  }

  /**
   * @param {Scheduler} [scheduler] Its engine's.
   * @param {Purpose} [purpose]
   */
  start(scheduler = new Scheduler(), purpose = { kind: 'chore' }) {
    if (this.#isAborted) return
    this.#scheduler = scheduler
    scheduler.add(this, purpose)
  }

  wake() {
    this.#scheduler?.wake()
  }

  /** Gives the task's result once it has ended, or throws its error. */
  async outcome() {
    await this.ended
    if (this.failure) throw this.failure.error
    return this.result
  }

  /**
   * @param {string} text
   * @param {boolean} isLast
   */
  pushText(text, isLast) {
    this.#task.pushText(text, isLast)
    this.#noteInput()
  }

  /** @param {boolean} onlyASentence Nothing happens unless the text so far ends one. */
  flush(onlyASentence) {
    this.#task.flush(onlyASentence)
    this.#noteInput()
  }

  /** @param {string} ipa For the clause that the last report asked about. */
  answer(ipa) {
    this.#task.answer(ipa)
    this.#resumeFrom('needsPhonemes')
  }

  #noteInput() {
    this.#hasNewText = true
    this.#wantsText = false
    this.#resumeFrom('needsText')
  }

  /**
   * Makes the job fail with `error`, unless it already has an error.
   * @param {unknown} error
   */
  abort(error) {
    this.failure ??= { error }
    if (!this.#isAborted) void this.#unwind()
    return this.ended
  }

  /** A cancelled task only drops what it holds, which needs no turn. */
  async #unwind() {
    this.#isAborted = true
    this.#task.cancel()
    await this.#turning
    while (!this.isOver) {
      const report = await this.#slice()
      if (report?.state === 'waiting') await new Promise((resolve) => setTimeout(resolve, report.delay))
    }
  }

  /**
   * For the scheduler: one slice, and any more that finish its graph.
   * @param {boolean} mayTakePlace
   */
  turn(mayTakePlace) {
    return (this.#turning = this.#takeTurn(mayTakePlace))
  }

  /** @param {boolean} mayTakePlace */
  async #takeTurn(mayTakePlace) {
    const made = { seconds: 0, hasOutput: false }
    do {
      const report = await this.#slice(mayTakePlace)
      for (const [length, { sampleRate }] of report?.chunks ?? []) made.seconds += length / sampleRate
      made.hasOutput ||= made.seconds > 0 || Boolean(report?.pieces.length)
      // Only work on a thread of its own, such as a download, is polled.
      if (report?.state === 'waiting') setTimeout(() => this.#resumeFrom('waiting'), report.delay)
    } while (this.#state === 'midGraph')
    return made
  }

  /** @param {Report['state']} state */
  #resumeFrom(state) {
    if (this.#state !== state) return
    this.#state = 'ready'
    this.wake()
  }

  /**
   * @param {boolean} [mayTakePlace]
   * @returns {Promise<Report | undefined>} Nothing if the addon could not be reached, which ends the job.
   */
  async #slice(mayTakePlace = false) {
    /** @type {Report} */
    let report
    try {
      this.#hasNewText = false
      this.#task.offerPlace(mayTakePlace)
      await new Promise((resolve) => this.#task.step(() => resolve(undefined)))
      report = JSON.parse(this.#task.report())
    } catch (error) {
      this.failure ??= { error }
      this.#state = 'failed'
      return void this.#end()
    }
    this.#state = report.state === 'needsText' && this.#hasNewText ? 'ready' : report.state
    this.hasPlace = report.hasPlace
    this.#wantsText = report.wantsText
    if (report.state === 'done') this.result = report.result
    if (report.state === 'failed') this.failure ??= { error: new BreezeError(report.error.code, report.error.message) }
    try {
      if (!this.#isAborted) this.#onReport(report)
    } catch (error) {
      void this.abort(error)
    }
    if (this.isOver) {
      reportMemory()
      this.#end()
    }
    return report
  }

  #end() {
    this.#scheduler?.remove(this)
    this.#markEnded()
  }
}

/**
 * Starts a task that needs no engine.
 * @param {NativeTask} task
 * @param {Watchers & { onSlice?: () => void }} [watchers]
 */
function startJob(task, { signal, onProgress, onSlice } = {}) {
  const job = new Job(task, ({ progress }) => {
    progress.forEach((step) => onProgress?.(step))
    onSlice?.()
  })
  void job.ended.then(watchSignal(signal, () => void job.abort(abortError(signal?.reason))))
  job.start()
  return job
}

module.exports = { Job, startJob }
