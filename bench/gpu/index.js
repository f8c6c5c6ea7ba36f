'use strict'
// Speed on the GPU, and how well its samples agree with the CPU's.
//
//   npm run bench:gpu -- [MODEL...] [--quantization Q] [--voice V] [--stock] [--no-baseline] [--json]
//
// A model's name stands for its real-size checkpoint with random weights, so that no network is needed; give a path for
// real weights. `--stock` also times ggml's CUDA kernels without ours. The baseline needs Python.

const path = require('node:path')
const { parseArgs } = require('node:util')
const { devices } = require('../..')
const format = require('../../lib/cli/format')
const { modelNames } = require('../../lib/tools')
const { writeSynthetic } = require('../../tools/synthetic/index')
const { interpreter, pythonEnvironment } = require('../../quality/python')
const { run } = require('../../scripts/run')
const { withScratch } = require('../scratch')
const { speed } = require('./measure')

/**
 * @import { QuantizationType, SpeechOptions } from '../..'
 * @import { Measured, Workload } from './measure'
 * @typedef {Measured & { name: string, stock?: Measured, baseline?: Record<string, number> }} Row
 */

/**
 * `maxFrames` makes ten seconds, since random weights never stop.
 * @type {Record<string, { quantization?: QuantizationType, options?: SpeechOptions, streams?: number[], hasBaseline?: true }>}
 */
const MODELS = {
  piper: {},
  kokoro: {},
  supertonic: {},
  'chatterbox-turbo': { quantization: 'q8_0', options: { maxFrames: 247, watermark: false }, streams: [1, 8] },
  breeze: { quantization: 'q8_0', options: { maxFrames: 125 }, streams: [1, 8], hasBaseline: true },
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quantization: { type: 'string' },
    voice: { type: 'string' },
    stock: { type: 'boolean' },
    'no-baseline': { type: 'boolean' },
    json: { type: 'boolean' },
  },
})

/**
 * @param {string} name
 * @param {string} scratch
 * @returns {Promise<Row>}
 */
async function measure(name, scratch) {
  const isSynthetic = modelNames().includes(name)
  const model = isSynthetic ? path.join(scratch, name) : path.resolve(name)
  if (isSynthetic) await writeSynthetic(name, model)
  const { quantization: usual, options, streams = [1], hasBaseline } = MODELS[name] ?? {}
  const quantization = /** @type {QuantizationType | undefined} */ (values.quantization ?? usual)
  /** @type {Workload} */
  const workload = {
    load: { model, quantization, cacheDir: scratch },
    options: { voice: values.voice, seed: 1, normalize: false, ...options },
    streams,
    comparesWithCpu: true,
  }
  /** @type {(workload: Workload, env?: NodeJS.ProcessEnv) => Measured} */
  const inChild = (workload, env) =>
    JSON.parse(run(process.execPath, ['bench/gpu/measure.js', JSON.stringify(workload)], { capture: true, env }))
  const python = () => interpreter('quality/breeze/requirements.txt')
  return {
    name: [isSynthetic ? name : path.basename(name), quantization, isSynthetic && 'random'].filter(Boolean).join(', '),
    ...inChild(workload),
    stock: values.stock
      ? inChild({ ...workload, streams: [], comparesWithCpu: false }, { BREEZE_STOCK_CUDA: '1' })
      : undefined,
    baseline:
      hasBaseline && !values['no-baseline']
        ? JSON.parse(run(python(), ['bench/gpu/baseline.py', model], { capture: true, env: pythonEnvironment }))
        : undefined,
  }
}

/** @param {Row} row */
function cells({ name, whole, streamed, stock, decibels }) {
  const times = (/** @type {Parameters<typeof speed>[0]} */ utterance) => `${speed(utterance).toFixed(1)}x`
  const stages = Object.entries(whole.timings).filter(([stage, time]) => time >= 1 && stage !== 'total')
  return [
    name,
    `${whole.seconds.toFixed(1)} s`,
    times(whole),
    stock ? times(stock.whole) : '',
    streamed.map((each) => `${each.count}: ${times(each)}, ${each.firstAudio.toFixed(0)} ms`).join('; '),
    decibels === undefined ? 'lengths differ' : `${decibels?.toFixed(0) ?? 'inf'} dB`,
    stages.map(([stage, time]) => `${stage} ${time.toFixed(0)}`).join(', '),
  ]
}

/** @param {string} scratch */
async function main(scratch) {
  const rows = []
  for (const name of positionals.length > 0 ? positionals : Object.keys(MODELS)) rows.push(await measure(name, scratch))
  const card = devices().find(({ type }) => type === 'gpu')
  if (values.json) return console.log(JSON.stringify({ card, rows }))
  const heading = ['Model', 'Audio', 'Real time', 'Stock', 'Streams: slowest, first audio', 'Against the CPU', 'ms']
  console.log(`${card?.description} (${card?.backend})\n${format.table([heading, ...rows.map(cells)])}`)
  for (const baseline of rows.flatMap((row) => (row.baseline ? [row.baseline] : []))) {
    const { eagerFrame, graphFrame, bytesPerSecond, operationsPerSecond } = baseline
    console.log(
      `A Breeze frame in transformers: ${eagerFrame.toFixed(1)} ms eager, ${graphFrame.toFixed(1)} ms as a CUDA graph\n` +
        `The card reads ${(bytesPerSecond / 1e12).toFixed(2)} TB/s, and does ${(operationsPerSecond / 1e12).toFixed(0)} TFLOP/s in F32`,
    )
  }
}

withScratch(main)
