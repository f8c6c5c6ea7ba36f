'use strict'
// Speaks for the `say` command: loads the engine when it is first needed, shows progress, and keeps count.

const { Engine } = require('../..')
const { LOADING, SPEAKING } = require('../options/declarations')
const { pick } = require('./flags')
const format = require('./format')
const { collectGarbage } = require('./garbage')
const { checkTaken } = require('./model')

/**
 * @import { Audio, SpeechOptions, TextSource } from '../../index'
 * @import { Invocation } from './commands'
 */

/** Endless input must not make an endless list. Every warning is still printed. */
const MOST_WARNINGS = 100
/** Sooner, the time left would be a wild guess. */
const SETTLING_MILLISECONDS = 2000
/** About a minute. Left to itself, V8 lets 60 MB of spent chunks pile up in a long run. */
const SAMPLES_BETWEEN_COLLECTIONS = 2 ** 20

class Narrator {
  /** @type {number | undefined} */
  sampleRate
  samples = 0
  #invocation
  /** @type {Engine | undefined} */
  #engine
  /** @type {Set<string>} */
  #warnings = new Set()
  /** @type {Record<string, number>} In milliseconds. */
  #timings = { load: 0 }
  #loadedAt = performance.now()

  /** @param {Invocation} invocation */
  constructor(invocation) {
    this.#invocation = invocation
  }

  /**
   * @param {TextSource} text
   * @param {(characters: number) => void} onProgress
   * @returns {AsyncGenerator<Audio, void, undefined>}
   */
  async *speak(text, onProgress) {
    const { options, watchers } = this.#invocation
    /** @type {SpeechOptions} */
    const speech = pick(options, SPEAKING)
    const engine = (this.#engine ??= await this.#load())
    checkTaken(speech, engine.info)
    this.sampleRate = speech.sampleRate ?? engine.info.sampleRate
    const watched = { ...speech, signal: watchers.signal }
    for await (const chunk of engine.stream(text, { ...watched, onProgress: ({ loaded }) => onProgress(loaded) })) {
      this.#count(chunk)
      yield chunk
    }
  }

  /**
   * @param {number | undefined} share Of the whole text, from 0 to 1, if that is known.
   * @param {{ before?: number, place?: string }} [more] The share that an earlier run spoke, and where it is now.
   */
  showProgress(share, { before = 0, place = format.duration(this.samples / (this.sampleRate ?? 1)) } = {}) {
    const elapsed = performance.now() - this.#loadedAt
    const isKnown = share !== undefined && share > before && elapsed > SETTLING_MILLISECONDS
    const left = isKnown ? `${format.duration(((elapsed / 1000) * (1 - share)) / (share - before))} left  ` : ''
    this.#invocation.terminal.status('Speaking', share, left + place)
  }

  /** @param {string} warning */
  warn(warning) {
    if (this.#warnings.has(warning)) return
    this.#invocation.terminal.warn(warning)
    if (this.#warnings.size < MOST_WARNINGS) this.#warnings.add(warning)
  }

  /** What `--json` tells of the run. */
  get report() {
    return {
      sampleRate: this.sampleRate,
      duration: this.samples / (this.sampleRate ?? 1),
      device: this.#engine?.info.device,
      warnings: [...this.#warnings],
      timings: { ...this.#timings, total: performance.now() - this.#loadedAt },
    }
  }

  async dispose() {
    await this.#engine?.dispose()
  }

  async #load() {
    const { options, terminal, watchers } = this.#invocation
    const started = performance.now()
    const engine = await Engine.load({ ...pick(options, LOADING), ...watchers })
    this.#loadedAt = performance.now()
    this.#timings.load = this.#loadedAt - started
    terminal.noteLicense(engine.info)
    return engine
  }

  /** @param {Audio} chunk */
  #count({ samples, timings, warnings }) {
    if ((this.samples % SAMPLES_BETWEEN_COLLECTIONS) + samples.length >= SAMPLES_BETWEEN_COLLECTIONS) collectGarbage()
    this.samples += samples.length
    if (samples.length > 0) this.#timings.firstAudio ??= performance.now() - this.#loadedAt
    for (const [stage, time] of Object.entries(timings)) this.#timings[stage] = (this.#timings[stage] ?? 0) + time
    for (const warning of warnings) this.warn(warning)
  }
}

module.exports = { Narrator }
