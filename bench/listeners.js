'use strict'
// node bench/listeners.js [FAMILY...]: on two threads, what two requests gain by running side by side, how much sooner a
// long first sentence is heard for its early cut, and whether Chatterbox's stream keeps ahead of its listener.

const { Engine } = require('../index')
const { median } = require('./measure')
const { withScratch, writeCheckpoint } = require('./scratch')

/** @import { SpeechOptions } from '../index' */
/** @typedef {import('./contenders').Workload} Workload */

const ROUNDS = 7
/** About eight seconds, with no comma. */
const LONG_SENTENCE =
  'The old ferry left the harbour early because the captain was afraid that a heavy storm would reach the northern coast before noon.'

/**
 * Milliseconds.
 * @param {() => Promise<unknown>} work
 */
async function time(work) {
  const began = performance.now()
  await work()
  return performance.now() - began
}

/**
 * Medians of two times that take turns, and of their ratio, after a round that warms up.
 * @param {(() => Promise<number>)[]} sides
 */
async function compare([first, second]) {
  const rounds = []
  while (rounds.length <= ROUNDS) rounds.push([await first(), await second()])
  const kept = rounds.slice(1).map(([one, other]) => [one, other, one / other])
  return [0, 1, 2].map((column) => median(kept.map((round) => round[column])))
}

/**
 * Milliseconds to the first audio, and the least audio in hand when a later chunk came: under 0, the listener waited.
 * @param {Engine} engine
 * @param {string} text
 * @param {SpeechOptions} options
 */
async function listen(engine, text, options) {
  const began = performance.now()
  let [first, margin, heard] = [0, Infinity, 0]
  for await (const { duration } of engine.stream(text, { seed: 1, ...options })) {
    const now = performance.now() - began
    if (heard > 0) margin = Math.min(margin, first + heard - now)
    else first = now
    heard += 1000 * duration
  }
  return { first, margin }
}

/** @type {(engine: Engine, workload: Workload) => Promise<string>} */
async function sideBySide(engine, { load, text, options }) {
  const singles = await Promise.all([1, 2].map(() => Engine.load({ ...load, device: 'cpu', threads: 1 })))
  const speak = (/** @type {Engine} */ speaker) => speaker.synthesize(text, { ...options, seed: 1 })
  const gainOf = async (/** @type {Engine[]} */ pair) => {
    const [, , ratio] = await compare([
      () => time(() => speak(singles[0])),
      () => time(() => Promise.all(pair.map(speak))),
    ])
    return (2 * ratio).toFixed(2)
  }
  const [shared, apart] = [await gainOf([engine, engine]), await gainOf(singles)]
  await Promise.all(singles.map((single) => single.dispose()))
  return `two requests total ${shared} times one thread's speed, and ${apart} in two engines of one thread`
}

/** @type {(engine: Engine, workload: Workload) => Promise<string>} */
async function earlyCut(engine, { options }) {
  // Random weights give any text the same length, so there the first piece is sped up to its share of the sentence.
  const [{ text: opening }] = await engine.preview(LONG_SENTENCE)
  const speed = engine.info.family === 'supertonic' ? Math.min(LONG_SENTENCE.length / opening.length, 3) : 1
  const firstAudio = (/** @type {boolean} */ isCut) => async () => {
    const [text, own] = isCut && speed > 1 ? [opening, { speed }] : [LONG_SENTENCE, { normalize: isCut, speed: 1 }]
    return (await listen(engine, text, { ...options, ...own })).first
  }
  const [cut, whole, ratio] = await compare([true, false].map(firstAudio))
  return `first audio after ${cut.toFixed(0)} ms, ${ratio.toFixed(2)} of the ${whole.toFixed(0)} ms without a cut`
}

/** @type {(engine: Engine, workload: Workload) => Promise<string>} */
async function keepingAhead(engine, { text, options }) {
  /** @type {{ first: number, margin: number }[]} */
  const rounds = []
  while (rounds.length < 4) rounds.push(await listen(engine, text, { ...options, watermark: true }))
  const [first, margin] = /** @type {const} */ (['first', 'margin']).map((name) =>
    median(rounds.slice(1).map((round) => round[name])).toFixed(0),
  )
  return `watermarked, first audio after ${first} ms, and then at least ${margin} ms of audio in hand`
}

/** @type {Record<string, (typeof earlyCut)[]>} */
const MEASURES = {
  piper: [sideBySide],
  kokoro: [sideBySide, earlyCut],
  supertonic: [earlyCut],
  chatterbox: [keepingAhead],
}

withScratch(async (scratch) => {
  const synthetic = (/** @type {string} */ name) => writeCheckpoint(scratch, name)
  for (const family of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASURES)) {
    /** @type {Workload[]} */
    const [workload] = await require(`./families/${family}.js`)({ synthetic, alone: true })
    if (String(workload.load.model).startsWith(scratch)) workload.load.cacheDir = scratch
    const engine = await Engine.load({ ...workload.load, device: 'cpu', threads: 2 })
    for (const measure of MEASURES[family]) console.log(`${workload.name}: ${await measure(engine, workload)}`)
    await engine.dispose()
  }
})
