'use strict'
// The speed of two checkouts. They take turns, and swap places each round, so that a busy machine slows both.

const { median } = require('../measure')
const { threadsInWords } = require('../table')

/** @import { Answer, Contender, Workload } from '../contenders' */

const DEFAULT_ROUNDS = 8

/**
 * @param {string} label
 * @param {Contender[]} contenders This checkout's, then the other's.
 * @param {number} rounds
 * @param {(contender: Contender) => Promise<Answer>} measure
 */
async function row(label, contenders, rounds, measure) {
  /** @type {number[][]} */
  const [ours, theirs] = [[], []]
  for (let round = 0; round < rounds; round++)
    for (const side of round % 2 ? [1, 0] : [0, 1]) [ours, theirs][side].push((await measure(contenders[side])).seconds)
  const ratios = ours.map((seconds, round) => theirs[round] / seconds)
  const [usual, least, most] = [median(ratios), Math.min(...ratios), Math.max(...ratios)].map((ratio) =>
    ratio.toFixed(2),
  )
  const times = [ours, theirs].map((seconds) => `${(median(seconds) * 1000).toFixed(1)} ms`)
  return [label, ...times, `${usual}x`, `${least}x to ${most}x`]
}

/**
 * From the text, so that the front end counts, in processes that have already spoken it once.
 * @param {import('./sides').Side[]} sides
 * @param {Workload} workload
 * @param {{ threads: number, rounds?: number }} settings
 */
async function compareSpeed(sides, workload, { threads, rounds = workload.rounds ?? DEFAULT_ROUNDS }) {
  const speech = { text: workload.text, options: { seed: 1, ...workload.options } }
  const contenders = sides.map((start) => start({ ...workload.load, threads }))
  try {
    for (const contender of contenders) {
      await contender.load()
      await contender.ask('speak', speech)
    }
    const title = `${workload.name}, ${threadsInWords(threads)}, ${rounds} rounds`
    const rows = [
      await row('Synthesis', contenders, rounds, (contender) => contender.ask('speak', speech)),
      await row('First audio', contenders, rounds, (contender) => contender.ask('firstAudio', speech)),
    ]
    return { heading: [title, 'This', 'Other', 'Ratio', 'Range'], rows }
  } finally {
    await Promise.all(contenders.map((contender) => contender.close()))
  }
}

module.exports = { compareSpeed }
