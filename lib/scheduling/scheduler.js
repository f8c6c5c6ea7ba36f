'use strict'
// Decides which of an engine's jobs runs next. One runs in each lane, and one that waits holds no thread and no timer.
//
// - The most urgent job goes first. But the one that has waited longest gets a quarter of the time, so nobody starves.
// - A job needs a place for as long as it is inside a piece, where it holds the model's state. If none is free, the job
//   that has had its place longest is run to the end of its piece, whether or not its reader wants more audio yet.
// - On the CPU a second lane takes half of the threads from the first, so it stays empty beside a job that is more urgent
//   in kind.
// - Where jobs share their steps, it is quickest if they stay level. There urgency decides only who gets a place,
//   and those that have one take turns in rotation. One that waits for a step in another lane is left alone until some
//   turn has got further.

const { Urgency } = require('./urgency')

/** Milliseconds that urgent jobs may go ahead of the longest waiting one, for each that it gets. */
const URGENT_PER_WAITING = 3
/** The most of those milliseconds that can be saved up. */
const MOST_CREDIT = 1000

/**
 * @typedef {object} Runner What the scheduler sees of a job.
 * @property {boolean} canRun It waits for no text, no download and the like.
 * @property {boolean} isWanted Its caller is ready for more of its output.
 * @property {boolean} needsPlace
 * @property {boolean} hasPlace
 * @property {boolean} [isInStep] Its last turn ended in a wait for a step that another job runs.
 * @property {(mayTakePlace: boolean) => Promise<{ seconds: number, hasOutput: boolean }>} turn Runs it at least to the
 *   end of a graph, and gives how much audio that made. It never rejects.
 *
 * @typedef {object} Entry
 * @property {Runner} job
 * @property {Urgency} urgency
 * @property {number} waitingSince Orders jobs by how long their callers have waited for output.
 * @property {number} lastTurn Orders jobs by when they last ran.
 * @property {number} placedSince Orders jobs by how long they have had their places.
 * @property {number} advancesSeen Before its last turn.
 */

/**
 * @param {Entry[]} entries
 * @param {(a: Entry, b: Entry) => boolean} precedes
 * @returns {Entry | undefined} The earlier of equals.
 */
function first(entries, precedes) {
  return entries.reduce((best, entry) => (precedes(entry, best) ? entry : best), entries[0])
}

class Scheduler {
  #places
  #rotates
  #clock
  /** @type {Map<Runner, Entry>} */
  #entries = new Map()
  #lanes
  #lanesShareThreads
  /** @type {Map<Entry, boolean>} Those that are in a turn, and whether each may take a place in it. */
  #running = new Map()
  #events = 0
  /** Counts the turns that did not end in a wait for a step. */
  #advances = 0
  #credit = MOST_CREDIT
  /** @type {Entry | undefined} A job whose share fell due while it lacked a place. It gets the next one. */
  #promised

  /**
   * @param {object} [settings]
   * @param {number} [settings.places]
   * @param {number} [settings.lanes] How many jobs may run at once.
   * @param {boolean} [settings.lanesShareThreads]
   * @param {boolean} [settings.rotates] For jobs that share their steps.
   * @param {() => number} [settings.clock] In milliseconds. If it jumps, only the order of turns suffers.
   */
  constructor({ places = 1, lanes = 1, lanesShareThreads = true, rotates = false, clock = Date.now } = {}) {
    this.#places = places
    this.#lanes = lanes
    this.#lanesShareThreads = lanesShareThreads
    this.#rotates = rotates
    this.#clock = clock
  }

  /**
   * @param {Runner} job
   * @param {import('./urgency').Purpose} purpose
   */
  add(job, purpose) {
    const urgency = new Urgency(purpose, this.#clock())
    this.#entries.set(job, { job, urgency, waitingSince: this.#events++, lastTurn: 0, placedSince: 0, advancesSeen: 0 })
    this.wake()
  }

  /** @param {Runner} job */
  remove(job) {
    if (this.#promised?.job === job) this.#promised = undefined
    this.#entries.delete(job)
    this.wake()
  }

  /** Call it whenever a job may have become able to run, or wanted. */
  wake() {
    for (let choice; this.#running.size < this.#lanes && (choice = this.#choose());) void this.#run(choice)
  }

  /** @param {{ entry: Entry, mayTakePlace: boolean, creditRate: number }} choice */
  async #run({ entry, mayTakePlace, creditRate }) {
    this.#running.set(entry, mayTakePlace)
    entry.lastTurn = this.#events++
    if (!entry.job.hasPlace) entry.placedSince = entry.lastTurn
    entry.advancesSeen = this.#advances
    const began = this.#clock()
    const { seconds, hasOutput } = await entry.job.turn(mayTakePlace)
    const now = this.#clock()
    const elapsed = Math.max(now - began, 0)
    entry.urgency.note({ elapsed, audio: 1000 * seconds, now })
    if (hasOutput || !entry.job.canRun) entry.waitingSince = this.#events++
    this.#credit = Math.min(this.#credit + creditRate * elapsed, MOST_CREDIT)
    if (!entry.job.isInStep) this.#advances++
    this.#running.delete(entry)
    this.wake()
  }

  /** Who runs next, and the credit that each millisecond of that earns or spends. */
  #choose() {
    const entries = [...this.#entries.values()].filter((entry) => !this.#running.has(entry))
    const holders = entries.filter(({ job }) => job.hasPlace)
    const free =
      this.#places - holders.length - [...this.#running].filter(([{ job }, may]) => may || job.hasPlace).length
    // The last place is kept for newcomers, so that they seldom wait for the end of another's piece.
    const kept = this.#places === 1 || this.#rotates ? 0 : 1
    const mayTakePlace = (/** @type {Entry} */ { urgency }) => free > (urgency.isNewcomer ? 0 : kept)
    const isBlocked = (/** @type {Entry} */ entry) => entry.job.needsPlace && !mayTakePlace(entry)
    const canAdvance = (/** @type {Entry} */ { job, advancesSeen }) =>
      job.canRun && !(job.isInStep && advancesSeen === this.#advances && this.#running.size > 0)
    const givesWay = first(holders.filter(canAdvance), (a, b) => a.placedSince < b.placedSince)

    const waiting = entries.filter(
      (entry) => canAdvance(entry) && entry.job.isWanted && (givesWay || !isBlocked(entry)),
    )
    const oldest = first(waiting, (a, b) => a.waitingSince < b.waitingSince)
    const mostUrgent = first(waiting, (a, b) => a.urgency.precedes(b.urgency))
    if (!oldest || !mostUrgent) return undefined

    const promised = waiting.find((entry) => entry === this.#promised && !isBlocked(entry))
    const owed = promised ?? (this.#credit <= 0 ? oldest : undefined)
    const chosen = owed ?? mostUrgent
    const isOutranked =
      !chosen.urgency.isNewcomer && [...this.#running.keys()].some(({ urgency }) => urgency.isNewcomer)
    if (isOutranked && !owed && this.#lanesShareThreads) return undefined
    if (owed) this.#promised = isBlocked(owed) ? owed : undefined
    const next = (isBlocked(chosen) && givesWay) || chosen
    const entry = this.#rotates ? this.#nextInRotation(next, waiting, isBlocked) : next
    const creditRate = owed || chosen === oldest ? URGENT_PER_WAITING : entry === chosen ? -1 : 0
    return { entry, mayTakePlace: (entry === chosen || !entry.job.hasPlace) && mayTakePlace(entry), creditRate }
  }

  /**
   * A free place is filled before any further step, so that requests which come together step together.
   * @param {Entry} next
   * @param {Entry[]} waiting
   * @param {(entry: Entry) => boolean} isBlocked
   */
  #nextInRotation(next, waiting, isBlocked) {
    if (!next.job.hasPlace) return next
    const free = waiting.filter((entry) => !isBlocked(entry))
    const entering = first(
      free.filter(({ job }) => job.needsPlace),
      (a, b) => a.urgency.precedes(b.urgency),
    )
    return entering ?? first([next, ...free], (a, b) => a.lastTurn < b.lastTurn) ?? next
  }
}

module.exports = { Scheduler }
