'use strict'
// The speed of the default thread count against that of one thread, beside programs that want the same cores.

const { fork } = require('node:child_process')
const { once } = require('node:events')
const os = require('node:os')
const path = require('node:path')

const { median } = require('../measure')
const { markdownTable } = require('../table')

/** @import { ChildProcess } from 'node:child_process' */

const ROUND_SECONDS = 2
/** One thread, the default, and more than there are cores. */
const THREADS = ['1', 'default', String(2 * os.availableParallelism())]

/** @param {string[]} parameters Those of competitor.js. */
async function start(parameters) {
  const child = fork(path.join(__dirname, 'competitor.js'), parameters)
  await once(child, 'message')
  return child
}

/**
 * Has all speak at once with the same setting, and gives their mean speed in times real time.
 * @param {ChildProcess[]} speakers
 * @param {string} threads
 */
async function speakTogether(speakers, threads) {
  for (const speaker of speakers) speaker.send({ threads, seconds: ROUND_SECONDS })
  const speeds = await Promise.all(speakers.map((speaker) => once(speaker, 'message')))
  return speeds.reduce((sum, [speed]) => sum + speed, 0) / speeds.length
}

/**
 * @param {string} model
 * @param {number} rounds
 * @param {{ loops?: number, engines?: number }} others
 */
async function measureBeside(model, rounds, { loops = 0, engines = 0 }) {
  const speakers = await Promise.all(Array.from({ length: 1 + engines }, () => start([model, ...THREADS])))
  const spinners = await Promise.all(Array.from({ length: loops }, () => start([])))
  try {
    /** @type {number[][]} By round, then by setting. */
    const speeds = []
    for (let round = 0; round < rounds; round++) {
      speeds.push([])
      for (const threads of THREADS) speeds[round].push(await speakTogether(speakers, threads))
    }
    const ratios = [1, 2].map((setting) => median(speeds.map((round) => round[setting] / round[0])))
    return [
      `${median(speeds.map(([one]) => one)).toFixed(1)}x`,
      ...ratios.map((ratio) => `${(100 * ratio).toFixed(0)}%`),
    ]
  } finally {
    await Promise.all([...speakers, ...spinners].map((child) => (child.kill(), once(child, 'exit'))))
  }
}

/**
 * @param {string} model
 * @param {number} rounds
 */
async function measureCores(model, rounds) {
  const rows = [['Nothing', ...(await measureBeside(model, rounds, {}))]]
  for (const [kind, label] of [
    ['loops', 'busy loop'],
    ['engines', 'other engine'],
  ]) {
    for (const count of [1, 2, 3, 4])
      rows.push([
        `${count} ${label}${count > 1 ? 's' : ''}`,
        ...(await measureBeside(model, rounds, { [kind]: count })),
      ])
  }
  return markdownTable(['Beside', '`threads: 1`', 'Default `threads`', `\`threads: ${THREADS[2]}\``], rows)
}

module.exports = { measureCores }
