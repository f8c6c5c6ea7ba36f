'use strict'
// How soon a job needs its next turn. Times are in milliseconds.

/** A text of up to this many characters is a sentence or two, which someone is probably waiting for. */
const SHORT_TEXT = 200
/** Among newcomers, a longer text counts as having come this much later for each further character. */
const DELAY_PER_CHARACTER = 10
const LONGEST_DELAY = 60_000
/**
 * A first chunk is short, and would run out while a crowd of others get theirs. So a stream stays a newcomer until it has
 * this much audio, or has had this much of the engine's time since its first.
 */
const [CUSHION, CUSHION_WORK] = [2000, 60]
/** Work that makes no audio is a newcomer for this much of the engine's time, which finishes most of it. */
const QUICK_CHORE = 100
/** After that it is as urgent as a listener who has this much left to hear. */
const CHORE_LEAD = 2000

/**
 * @typedef {object} Purpose
 * @property {'stream' | 'whole' | 'chore'} kind Whether the audio is heard as it comes or at the end, or there is none.
 * @property {number} [characters] Of the text, where that is known.
 */

class Urgency {
  /** Whether its caller has had nothing to hear yet, or little. */
  isNewcomer = true
  #kind
  #isShort
  #arrival
  /** When a listener who plays each chunk as soon as possible runs out. */
  #dryAt = 0
  #spent = 0
  #audio = 0

  /**
   * @param {Purpose} purpose
   * @param {number} now
   */
  constructor({ kind, characters = 0 }, now) {
    this.#kind = kind
    this.#isShort = characters <= SHORT_TEXT
    this.#arrival = now + (this.#isShort ? 0 : Math.min((characters - SHORT_TEXT) * DELAY_PER_CHARACTER, LONGEST_DELAY))
  }

  /** @param {{ elapsed: number, audio: number, now: number }} turn What a turn took, and the length of what it made. */
  note({ elapsed, audio, now }) {
    if (this.#kind === 'chore') {
      this.#spent += elapsed
      this.isNewcomer = this.#spent < QUICK_CHORE
      this.#dryAt = now + CHORE_LEAD
    } else if (this.#audio + audio > 0) {
      if (this.#audio > 0) this.#spent += elapsed
      this.#audio += audio
      this.isNewcomer = this.#kind === 'whole' ? this.#isShort : this.#audio < CUSHION && this.#spent < CUSHION_WORK
      if (audio > 0) this.#dryAt = Math.max(this.#dryAt, now) + audio
    }
  }

  /** @param {Urgency} other */
  precedes(other) {
    if (this.isNewcomer !== other.isNewcomer) return this.isNewcomer
    return this.isNewcomer ? this.#arrival < other.#arrival : this.#dryAt < other.#dryAt
  }
}

module.exports = { Urgency }
