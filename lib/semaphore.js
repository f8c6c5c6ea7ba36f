'use strict'

/** First come, first served. */
class Semaphore {
  #free
  /** @type {Set<() => void>} */
  #waiting = new Set()

  /** @param {number} places */
  constructor(places) {
    this.#free = places
  }

  /** @param {() => void} admit Called once there is a place, perhaps at once. */
  request(admit) {
    if (this.#free === 0) {
      this.#waiting.add(admit)
    } else {
      this.#free--
      admit()
    }
  }

  /** @param {() => void} admit */
  withdraw(admit) {
    this.#waiting.delete(admit)
  }

  release() {
    const [next] = this.#waiting
    if (next === undefined) {
      this.#free++
    } else {
      this.#waiting.delete(next)
      next()
    }
  }
}

module.exports = { Semaphore }
