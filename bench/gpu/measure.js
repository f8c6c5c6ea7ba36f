'use strict'
// One model's speed on the GPU, in a process of its own. Prints JSON.
//
//   node bench/gpu/measure.js WORKLOAD_JSON

const { setTimeout: sleep } = require('node:timers/promises')
const { Engine } = require('../..')

/**
 * @import { Audio, LoadOptions, SpeechOptions } from '../..'
 * @typedef {object} Workload
 * @property {LoadOptions} load
 * @property {SpeechOptions} options
 * @property {number} rounds
 * @property {number[]} streams
 * @property {boolean} isThorough Whether it also reads a book and compares samples.
 * @typedef {Awaited<ReturnType<typeof measure>>} Measured
 */

const TEXT =
  'When the morning train finally left the station the passengers opened their newspapers ' +
  'and nobody noticed the small grey cat that slept under the very last seat of the carriage.'
const BOOK_SENTENCES = 100
const COMPARED_CROWD = 32
/** Milliseconds between loading and the first request, in which the engine warms up. */
const IDLE_TIME = 2000

/**
 * The round of median speed, after one that warms up.
 * @template {{ speed: number }} T
 * @param {number} rounds
 * @param {() => Promise<T>} round
 */
async function medianOf(rounds, round) {
  const results = []
  for (let index = 0; index <= rounds; index++) results.push(await round())
  return results.slice(1).sort((a, b) => a.speed - b.speed)[rounds >> 1]
}

/**
 * Speeds are in times real time, and times in milliseconds.
 * @param {Engine} engine
 * @param {SpeechOptions[]} requests They start together.
 */
async function streamAll(engine, requests) {
  const start = performance.now()
  const stream = async (/** @type {SpeechOptions} */ options) => {
    let [firstAudio, seconds] = [0, 0]
    for await (const chunk of engine.stream(TEXT, options)) {
      firstAudio ||= performance.now() - start
      seconds += chunk.duration
    }
    return { seconds, firstAudio, speed: (1000 * seconds) / (performance.now() - start) }
  }
  const all = await Promise.all(requests.map(stream))
  return {
    count: all.length,
    speed: (1000 * all.reduce((sum, { seconds }) => sum + seconds, 0)) / (performance.now() - start),
    slowest: Math.min(...all.map(({ speed }) => speed)),
    firstAudio: Math.max(...all.map(({ firstAudio }) => firstAudio)),
  }
}

/**
 * @param {Engine} engine
 * @param {string} text
 * @param {SpeechOptions} options
 */
async function synthesize(engine, text, options) {
  const start = performance.now()
  const { duration, timings } = await engine.synthesize(text, options)
  return { seconds: duration, speed: (1000 * duration) / (performance.now() - start), timings }
}

/**
 * As text, since JSON has no infinity.
 * @param {Audio} actual
 * @param {Audio} expected
 */
function agreement({ samples: actual }, { samples: expected }) {
  if (actual.length !== expected.length) return 'other length'
  const power = expected.reduce((sum, sample) => sum + sample ** 2, 0)
  const error = expected.reduce((sum, sample, at) => sum + (sample - actual[at]) ** 2, 0)
  return error === 0 ? 'identical' : `${(10 * Math.log10(power / error)).toFixed(0)} dB`
}

/**
 * On a few frames without randomness.
 * @param {Engine} gpu
 * @param {Workload} workload
 */
async function agreements(gpu, { load, options }) {
  const exact = { ...options, temperature: 0, maxFrames: options.maxFrames && 4 }
  const alone = await gpu.synthesize(TEXT, exact)
  const texts = Array.from({ length: COMPARED_CROWD }, (_, index) => TEXT.slice(index % 2 && index))
  const crowd = await Promise.all(texts.map((text) => gpu.synthesize(text, exact)))
  const cpu = await Engine.load({ ...load, device: 'cpu', exactMath: true })
  const onCpu = await cpu.synthesize(TEXT, exact)
  await cpu.dispose()
  return { withCpu: agreement(alone, onCpu), inCrowd: agreement(crowd[COMPARED_CROWD / 2], alone) }
}

/**
 * Breeze makes the pieces of a text side by side once it has a voice, which random weights never settle on.
 * @param {Engine} engine
 */
function voiceForBook(engine) {
  if (engine.info.family !== 'breeze') return undefined
  const { sampleRate } = engine.info
  const samples = Float32Array.from({ length: 5 * sampleRate }, (_, at) => 0.3 * Math.sin(at / 20) * Math.sin(at / 999))
  return engine.createVoice({ audio: { samples, sampleRate }, text: 'This is the voice that reads the book.' })
}

/** @param {Workload} workload */
async function measure(workload) {
  const { load, options, rounds, streams, isThorough } = workload
  const engine = await Engine.load({ ...load, device: 'gpu' })
  let requests = 0
  // Requests have lengths of their own, as real text does, so that they seldom find their graphs ready.
  const varied = () =>
    engine.info.options.includes('maxFrames')
      ? { ...options, seed: requests++ }
      : { ...options, speed: 1.05 - 0.1 * ((0.618 * requests++) % 1) }
  await sleep(isThorough ? IDLE_TIME : 0)
  const { firstAudio: firstAfterLoad } = await streamAll(engine, [varied()])
  const whole = await medianOf(rounds, () => synthesize(engine, TEXT, varied()))
  const streamed = []
  for (const length of streams)
    streamed.push(await medianOf(rounds, () => streamAll(engine, Array.from({ length }, varied))))
  const readBook = async () => {
    const voice = options.voice ?? (await voiceForBook(engine))
    return medianOf(1, () => synthesize(engine, `${TEXT}\n\n`.repeat(BOOK_SENTENCES), { ...options, voice }))
  }
  const thorough = isThorough ? { book: await readBook(), ...(await agreements(engine, workload)) } : undefined
  await engine.dispose()
  return { firstAfterLoad, whole, streamed, ...thorough }
}

if (require.main === module) measure(JSON.parse(process.argv[2])).then((result) => console.log(JSON.stringify(result)))
