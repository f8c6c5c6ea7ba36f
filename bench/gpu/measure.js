'use strict'
// One model's speed on the GPU, in a process of its own. Prints JSON.
//
//   node bench/gpu/measure.js WORKLOAD_JSON

const { Engine } = require('../..')

/**
 * @import { LoadOptions, SpeechOptions } from '../..'
 * @typedef {{ load: LoadOptions, options: SpeechOptions, streams: number[], comparesWithCpu: boolean }} Workload
 * @typedef {{ seconds: number, milliseconds: number, firstAudio: number }} Utterance
 * @typedef {Awaited<ReturnType<typeof measure>>} Measured
 */

const TEXT =
  'When the morning train finally left the station the passengers opened their newspapers ' +
  'and nobody noticed the small grey cat that slept under the very last seat of the carriage.'
const WARM_UPS = 2
const ROUNDS = 5

/**
 * @template T
 * @param {() => Promise<T>} round
 * @param {(result: T) => number} figure
 */
async function medianOf(round, figure) {
  const results = []
  for (let index = 0; index < WARM_UPS + ROUNDS; index++) results.push(await round())
  return results.slice(WARM_UPS).sort((a, b) => figure(a) - figure(b))[ROUNDS >> 1]
}

/**
 * @param {Engine} engine
 * @param {SpeechOptions} options
 * @returns {Promise<Utterance>}
 */
async function stream(engine, options) {
  const start = performance.now()
  let [firstAudio, seconds] = [0, 0]
  for await (const chunk of engine.stream(TEXT, options)) {
    firstAudio ||= performance.now() - start
    seconds += chunk.duration
  }
  return { seconds, milliseconds: performance.now() - start, firstAudio }
}

/** @param {{ seconds: number, milliseconds: number }} utterance */
const speed = ({ seconds, milliseconds }) => (1000 * seconds) / milliseconds

/**
 * In decibels, on a few frames without randomness; undefined if the lengths differ.
 * @param {Engine} gpu
 * @param {Workload} workload
 */
async function agreementWithCpu(gpu, { load, options }) {
  const exact = { ...options, temperature: 0, maxFrames: options.maxFrames && 4 }
  const cpu = await Engine.load({ ...load, device: 'cpu' })
  const [{ samples: actual }, { samples: expected }] = await Promise.all(
    [gpu, cpu].map((engine) => engine.synthesize(TEXT, exact)),
  )
  await cpu.dispose()
  if (actual.length !== expected.length) return undefined
  const power = expected.reduce((sum, sample) => sum + sample ** 2, 0)
  return 10 * Math.log10(power / expected.reduce((sum, sample, at) => sum + (sample - actual[at]) ** 2, 0))
}

/** @param {Workload} workload */
async function measure(workload) {
  const { load, options, streams, comparesWithCpu } = workload
  const engine = await Engine.load({ ...load, device: 'gpu' })
  let rounds = 0
  // Each round has a length of its own, as real text does, so that none finds its graphs ready.
  const varied = () =>
    engine.info.options.includes('maxFrames') ? options : { ...options, speed: 1.05 - 0.01 * rounds++ }
  const synthesize = async () => {
    const start = performance.now()
    const { duration, timings } = await engine.synthesize(TEXT, varied())
    return { seconds: duration, milliseconds: performance.now() - start, timings }
  }
  const whole = await medianOf(synthesize, speed)
  const streamed = []
  for (const count of streams) {
    const slowestOfAll = async () => {
      const all = await Promise.all(Array.from({ length: count }, (_, seed) => stream(engine, { ...varied(), seed })))
      return all.reduce((slowest, utterance) => (speed(utterance) < speed(slowest) ? utterance : slowest))
    }
    streamed.push({ count, ...(await medianOf(slowestOfAll, speed)) })
  }
  const decibels = comparesWithCpu ? await agreementWithCpu(engine, workload) : undefined
  await engine.dispose()
  return { whole, streamed, decibels }
}

if (require.main === module) measure(JSON.parse(process.argv[2])).then((result) => console.log(JSON.stringify(result)))

module.exports = { speed }
