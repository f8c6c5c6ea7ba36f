'use strict'
// Speed on the GPU, and how well its samples agree with the CPU's.
//
//   npm run bench:gpu -- [MODEL...] [--quantization Q] [--voice V] [--json]
//
// A family's name stands for its real-size checkpoint with random weights, so that no network is needed; give a path
// for real weights. The default is every family.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { Engine, devices } = require('..')
const format = require('../lib/cli/format')
const { modelNames, writeSynthetic } = require('../lib/tools')

const TEXT =
  'When the morning train finally left the station the passengers opened their newspapers ' +
  'and nobody noticed the small grey cat that slept under the very last seat of the carriage.'
/** Ten seconds, for a model whose random weights never stop. */
const FRAMES = 125
const ROUNDS = 7

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { quantization: { type: 'string' }, voice: { type: 'string' }, json: { type: 'boolean' } },
})

/** @param {number[]} numbers */
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1]

/**
 * In decibels; undefined if the lengths differ.
 * @param {Float32Array} actual
 * @param {Float32Array} expected
 */
function agreement(actual, expected) {
  if (actual.length !== expected.length) return undefined
  const power = expected.reduce((sum, sample) => sum + sample ** 2, 0)
  return 10 * Math.log10(power / expected.reduce((sum, sample, at) => sum + (sample - actual[at]) ** 2, 0))
}

/**
 * @param {string} model
 * @param {string} cacheDir
 */
async function measure(model, cacheDir) {
  const quantization = /** @type {import('..').QuantizationType} */ (values.quantization)
  const gpu = await Engine.load({ model, cacheDir, quantization, device: 'gpu' })
  const frames = (/** @type {number} */ count) => (gpu.info.options.includes('maxFrames') ? count : undefined)
  const options = { voice: values.voice, seed: 1, normalize: false, maxFrames: frames(FRAMES) }
  const rounds = []
  for (let round = -2; round < ROUNDS; round++) {
    const start = performance.now()
    let [first, seconds] = [0, 0]
    for await (const chunk of gpu.stream(TEXT, options)) {
      first ||= performance.now() - start
      seconds += chunk.duration
    }
    if (round >= 0) rounds.push({ first, seconds, milliseconds: performance.now() - start })
  }
  const { timings } = await gpu.synthesize(TEXT, options)

  const exact = { ...options, temperature: 0, maxFrames: frames(4) }
  const cpu = await Engine.load({ model, cacheDir, quantization, device: 'cpu' })
  const [onGpu, onCpu] = [await gpu.synthesize(TEXT, exact), await cpu.synthesize(TEXT, exact)]
  await Promise.all([gpu.dispose(), cpu.dispose()])
  return {
    seconds: rounds[0].seconds,
    milliseconds: median(rounds.map((round) => round.milliseconds)),
    firstAudio: median(rounds.map((round) => round.first)),
    decibels: agreement(onGpu.samples, onCpu.samples),
    timings,
  }
}

/** @param {string} scratch */
async function main(scratch) {
  const rows = []
  for (const name of positionals.length > 0 ? positionals : modelNames()) {
    const isSynthetic = modelNames().includes(name)
    const model = isSynthetic ? path.join(scratch, name) : name
    if (isSynthetic) await writeSynthetic(name, model)
    rows.push({
      name: isSynthetic ? `${name}, random weights` : path.basename(name),
      ...(await measure(model, scratch)),
    })
  }
  const card = devices().find(({ type }) => type === 'gpu')
  if (values.json) return console.log(JSON.stringify({ card, rows }))
  const cells = rows.map(({ name, seconds, milliseconds, firstAudio, decibels, timings }) => [
    name,
    `${seconds.toFixed(1)} s`,
    `${milliseconds.toFixed(0)} ms`,
    `${((seconds * 1000) / milliseconds).toFixed(1)}x`,
    `${firstAudio.toFixed(0)} ms`,
    decibels === undefined ? 'lengths differ' : `${decibels.toFixed(0)} dB`,
    Object.entries(timings)
      .flatMap(([stage, time]) => (time >= 1 && stage !== 'total' ? `${stage} ${time.toFixed(0)}` : []))
      .join(', '),
  ])
  const heading = ['Model', 'Audio', 'Time', 'Real time', 'First audio', 'Against the CPU', 'Milliseconds by stage']
  console.log(`${card?.description} (${card?.backend})\n${format.table([heading, ...cells])}`)
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-tts-'))
main(scratch)
  .catch((error) => {
    console.error(error.message)
    process.exitCode = 1
  })
  .finally(() => fs.rmSync(scratch, { recursive: true }))
