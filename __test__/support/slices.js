'use strict'
// Records the native slices that the library asks for, so that tests can count where a clock would depend on the machine.

const { addon } = require('../../lib/addon')

const nextLoopTurn = () => new Promise((resolve) => setImmediate(resolve))

class Slices {
  /**
   * In the order that they were asked for. Each has its `task`, and once it is over the report's `state`, the number of
   * `chunks` that it made, and the `loopTurn` of the event loop in which it ended.
   */
  all = []
  /** The most that were on libuv's pool at once. */
  mostAtOnce = 0
  /** The most tasks that had a place at once. */
  mostPlacesTaken = 0
  #holders = new Set()
  #onPool = 0
  #loopTurn = 0
  #waiters = new Set()
  #latest = new Map()

  constructor() {
    const { prototype } = addon().NativeTask
    const { step, report } = prototype
    const slices = this
    prototype.step = function (done) {
      step.call(this, done)
      slices.#begin(this)
    }
    prototype.report = function () {
      const json = report.call(this)
      slices.#end(this, JSON.parse(json))
      return json
    }
    this.stop = () => void Object.assign(prototype, { step, report })
  }

  #begin(task) {
    this.all.push({ task })
    this.#latest.set(task, this.all.at(-1))
    this.mostAtOnce = Math.max(this.mostAtOnce, ++this.#onPool)
    this.#wake()
  }

  #end(task, { state, chunks, hasPlace }) {
    this.#holders[hasPlace ? 'add' : 'delete'](task)
    this.mostPlacesTaken = Math.max(this.mostPlacesTaken, this.#holders.size)
    // It may have begun before the recording did.
    if (!this.#latest.has(task)) return
    const loopTurn = this.#loopTurn
    Object.assign(this.#latest.get(task), { state, chunks: chunks.length, loopTurn })
    setImmediate(() => (this.#loopTurn = Math.max(this.#loopTurn, loopTurn + 1)))
    this.#onPool--
    this.#wake()
  }

  #wake() {
    for (const waiter of this.#waiters) waiter()
  }

  get ended() {
    return this.all.filter(({ state }) => state !== undefined)
  }

  /** Resolves before any further slice can end, once `condition` holds. */
  until(condition) {
    return new Promise((resolve) => {
      const waiter = () => condition() && (this.#waiters.delete(waiter), resolve())
      this.#waiters.add(waiter)
      waiter()
    })
  }

  /** Resolves once `count` more slices have been asked for. */
  more(count) {
    const total = this.all.length + count
    return this.until(() => this.all.length >= total)
  }

  /** Resolves once nothing more will happen unless the caller acts. */
  async idle() {
    const isBusy = ({ state }) => state === undefined || state === 'waiting'
    const isQuiet = () => ![...this.#latest.values()].some(isBusy)
    do {
      await this.until(isQuiet)
      await nextLoopTurn()
    } while (!isQuiet())
  }
}

/** Records slices until the test `t` ends. */
function watchSlices(t) {
  const slices = new Slices()
  t.after(slices.stop)
  return slices
}

module.exports = { Slices, nextLoopTurn, watchSlices }
