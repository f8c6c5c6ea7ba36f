'use strict'
// Loads a model when it is needed, and frees it when it is idle or another needs its memory.

const { EventEmitter, once } = require('node:events')
const { Engine } = require('../..')
const { Refusal } = require('./errors')
const { SIDES } = require('./models')

/**
 * @import { Memory, Model } from './models'
 * @import { Settings } from './settings'
 *
 * @typedef {object} Resident A model that holds its share, from the start of its loading to the end of its freeing.
 * @property {Engine} [engine] Once it has loaded.
 * @property {{ error: unknown }} [failure]
 * @property {number} users
 * @property {boolean} isLeaving
 * @property {NodeJS.Timeout} [idleTimer]
 */

class Engines {
  #budget
  #settings
  /** @type {Map<Model, Resident>} The one that was used longest ago comes first. */
  #residents = new Map()
  #changes = new EventEmitter().setMaxListeners(0)
  #closing = new AbortController()

  /**
   * @param {Memory} budget
   * @param {Settings} settings
   */
  constructor(budget, settings) {
    this.#budget = budget
    this.#settings = settings
  }

  /** @param {Model} model */
  isLoaded(model) {
    return this.#residents.get(model)?.engine !== undefined
  }

  /**
   * The engine stays until `release` is called.
   * @param {Model} model
   * @param {AbortSignal} signal
   */
  async borrow(model, signal) {
    const resident = await this.#admit(model, signal)
    const release = () => this.#release(model, resident)
    try {
      while (!resident.engine && !resident.failure) await once(this.#changes, 'change', { signal })
      if (!resident.engine) throw resident.failure?.error
      return { engine: resident.engine, release }
    } catch (error) {
      release()
      throw error
    }
  }

  /** Call it once nothing is borrowed. */
  async close() {
    this.#closing.abort()
    for (const [model, resident] of this.#residents) if (resident.engine) this.#free(model, resident)
    while (this.#residents.size > 0) await once(this.#changes, 'change')
  }

  /**
   * Waits for the model's share, and counts the caller as its user.
   * @param {Model} model
   * @param {AbortSignal} signal
   */
  async #admit(model, signal) {
    let isLate = false
    const giveUp = () => ((isLate = true), this.#changes.emit('change'))
    const timer = setTimeout(giveUp, 1000 * this.#settings.timeout)
    try {
      for (;;) {
        signal.throwIfAborted()
        const fits = this.#fitsBeside(model, () => true)
        const resident = this.#residents.get(model) ?? (fits ? this.#load(model) : undefined)
        if (resident && !resident.isLeaving) {
          resident.users++
          clearTimeout(resident.idleTimer)
          return resident
        }
        if (isLate) throw new Refusal(503, 'no_memory', `Other models are using the memory that ${model.id} needs`)
        if (!resident) this.#makeRoom(model)
        await once(this.#changes, 'change', { signal })
      }
    } finally {
      clearTimeout(timer)
    }
  }

  /**
   * @param {Model} model
   * @param {(resident: Resident) => boolean} counts
   */
  #fitsBeside(model, counts) {
    const shares = [model.share, ...[...this.#residents].flatMap(([{ share }, other]) => (counts(other) ? share : []))]
    return SIDES.every(
      (side) => shares.reduce((sum, share) => sum + (share[side] ?? 0), 0) <= (this.#budget[side] ?? Infinity),
    )
  }

  /**
   * Frees as few idle models as will do, and none if that would not be enough.
   * @param {Model} model
   */
  #makeRoom(model) {
    const isIdle = (/** @type {Resident} */ { engine, users }) => engine !== undefined && users === 0
    if (!this.#fitsBeside(model, (other) => !isIdle(other))) return
    for (const [other, resident] of this.#residents)
      if (isIdle(resident) && !this.#fitsBeside(model, ({ isLeaving }) => !isLeaving)) this.#free(other, resident)
  }

  /** @param {Model} model */
  #load(model) {
    /** @type {Resident} */
    const resident = { users: 0, isLeaving: false }
    this.#residents.set(model, resident)
    Engine.load({ ...model.loading, signal: this.#closing.signal }).then(
      (engine) => {
        resident.engine = engine
        this.#noteUse(model, resident)
      },
      (error) => {
        resident.failure = { error }
        this.#forget(model)
      },
    )
    return resident
  }

  /** @type {(model: Model, resident: Resident) => void} */
  #release(model, resident) {
    resident.users--
    if (resident.engine) this.#noteUse(model, resident)
  }

  /** @type {(model: Model, resident: Resident) => void} */
  #noteUse(model, resident) {
    this.#residents.delete(model)
    this.#residents.set(model, resident)
    const { idleTimeout } = this.#settings
    if (this.#closing.signal.aborted) this.#free(model, resident)
    else if (resident.users === 0 && idleTimeout !== false)
      resident.idleTimer = setTimeout(() => this.#free(model, resident), 1000 * idleTimeout)
    this.#changes.emit('change')
  }

  /** @type {(model: Model, resident: Resident) => void} */
  #free(model, resident) {
    if (resident.isLeaving) return
    resident.isLeaving = true
    clearTimeout(resident.idleTimer)
    const forget = () => this.#forget(model)
    resident.engine?.dispose().then(forget, forget)
  }

  /** @param {Model} model */
  #forget(model) {
    this.#residents.delete(model)
    this.#changes.emit('change')
  }
}

module.exports = { Engines }
