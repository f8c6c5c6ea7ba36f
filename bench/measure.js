'use strict'
// The measurements. The sides take turns throughout, so that a busy machine slows both.

const { ONNX_RUNTIME, starters } = require('./contenders')

/** @typedef {import('./contenders').Answer} Answer */
/** @typedef {import('./contenders').Contender} Contender */
/** @typedef {import('./contenders').Workload} Workload */

/**
 * Medians over the rounds. `ratio` is the median of each round's `baseline / engine`, so above 1 this engine is ahead.
 * @typedef {{ engine: number, baseline?: number, ratio?: number }} Figure
 */

/**
 * @typedef {object} Result
 * @property {string} workload
 * @property {string} rival What the baseline runs on.
 * @property {number} threads
 * @property {Record<string, Figure>} figures
 * @property {Record<string, number>} timings This engine's median milliseconds, by stage.
 */

const MOST_FRESH_ROUNDS = 3

/** @param {number[]} values */
function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

/**
 * @template Sample
 * @param {Sample[][]} rounds A sample from each side, for each round.
 * @param {(sample: Sample) => number} pick
 * @returns {Figure}
 */
function figure(rounds, pick) {
  const values = rounds.map((sides) => sides.map(pick))
  const engine = median(values.map(([ours]) => ours))
  if (!values[0][1]) return { engine }
  const baseline = median(values.map(([, theirs]) => theirs))
  return { engine, baseline, ratio: median(values.map(([ours, theirs]) => theirs / ours)) }
}

/**
 * @template Side, Sample
 * @param {number} count
 * @param {Side[]} sides
 * @param {(side: Side) => Promise<Sample>} measure
 */
async function takeTurns(count, sides, measure) {
  const rounds = []
  while (rounds.length < count) {
    const round = []
    for (const side of sides) round.push(await measure(side))
    rounds.push(round)
  }
  return rounds
}

/**
 * In processes that have already spoken once.
 * @param {Contender[]} contenders
 * @param {Workload} workload
 * @param {number} rounds
 */
async function measureWarm(contenders, { text, phonemes, options }, rounds) {
  const speech = phonemes ? { text: phonemes, options: { ...options, phonemes: true } } : { text, options }
  for (const contender of contenders) {
    await contender.load()
    await contender.ask('speak', speech)
  }
  const speeches = await takeTurns(rounds, contenders, (contender) => contender.ask('speak', speech))
  const streams = await takeTurns(rounds, [contenders[0]], (ours) => ours.ask('firstAudio', { text, options }))
  return { speeches, streams }
}

/**
 * This engine starts from the text, so that its time and memory include those of the phonemiser.
 * @param {Contender} contender
 * @param {Workload} workload
 */
async function measureFresh(contender, { text, options }) {
  try {
    return { load: await contender.load(), speech: await contender.ask('speak', { text, options }) }
  } finally {
    await contender.close()
  }
}

/**
 * @param {string} family
 * @param {Workload} workload
 * @param {{ threads: number, rounds: number }} settings
 * @returns {Promise<Result>}
 */
async function measure(family, workload, { threads, rounds }) {
  const sides = starters(family, workload, threads)
  const contenders = sides.map((start) => start())
  // These come first, because they also download and convert the model.
  const { speeches, streams } = await measureWarm(contenders, workload, rounds).finally(() =>
    Promise.all(contenders.map((contender) => contender.close())),
  )
  const fresh = await takeTurns(Math.min(rounds, MOST_FRESH_ROUNDS), sides, (start) => measureFresh(start(), workload))
  const timings = speeches.map(([ours]) => ours.timings ?? {})
  return {
    workload: workload.name,
    rival: (workload.rival ?? ONNX_RUNTIME).name,
    threads,
    figures: {
      audioSeconds: figure(speeches, (speech) => speech.audioSeconds),
      secondsPerAudioSecond: figure(speeches, (speech) => speech.seconds / speech.audioSeconds),
      firstAudioSeconds: figure(streams, (stream) => stream.seconds),
      firstChunkSeconds: figure(streams, (stream) => stream.audioSeconds),
      loadSeconds: figure(fresh, ({ load }) => load.seconds),
      loadAndSpeakSeconds: figure(fresh, ({ load, speech }) => load.seconds + speech.seconds),
      peakBytes: figure(fresh, ({ speech }) => speech.peakBytes),
    },
    timings: Object.fromEntries(
      Object.keys(timings[0]).map((stage) => [stage, median(timings.map((stages) => stages[stage]))]),
    ),
  }
}

module.exports = { measure, median }
