'use strict'
// Speed on the GPU, alone and in a crowd, and how well its samples agree with the CPU's.
//
//   npm run bench:gpu -- [MODEL...] [--quantization Q] [--voice V] [--rounds N] [--streams 1,8] [--stock]
//                        [--no-baseline] [--keep FOLDER] [--save RESULTS.json]
//
// A model's name stands for its real-size checkpoint with random weights, so that no network is needed; give a path for
// real weights. `--stock` also times ggml's CUDA kernels without ours. The baseline needs Python. `--keep` names a
// folder in which the checkpoints and their conversions stay for the next run.

const fs = require('node:fs')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { devices } = require('../..')
const format = require('../../lib/cli/format')
const { modelNames } = require('../../lib/tools')
const { writeSynthetic } = require('../../tools/synthetic/index')
const { interpreter, pythonEnvironment } = require('../../quality/python')
const { run } = require('../../scripts/run')
const { withScratch } = require('../scratch')

/**
 * @import { QuantizationType, SpeechOptions } from '../..'
 * @import { Measured, Workload } from './measure'
 * @typedef {Measured & { name: string, stock?: Measured, baseline?: Record<string, number> }} Row
 */

/**
 * `maxFrames` makes ten seconds, since random weights never stop.
 * @type {Record<string, { quantization?: QuantizationType, options?: SpeechOptions, hasBaseline?: true }>}
 */
const MODELS = {
  piper: {},
  kokoro: {},
  supertonic: {},
  'chatterbox-turbo': { quantization: 'q8_0', options: { maxFrames: 247, watermark: false } },
  breeze: { quantization: 'q8_0', options: { maxFrames: 125 }, hasBaseline: true },
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quantization: { type: 'string' },
    voice: { type: 'string' },
    stock: { type: 'boolean' },
    'no-baseline': { type: 'boolean' },
    rounds: { type: 'string', default: '3' },
    streams: { type: 'string', default: '1,8,32,64' },
    keep: { type: 'string' },
    save: { type: 'string' },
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
  if (isSynthetic && !fs.existsSync(model)) await writeSynthetic(name, model)
  const { quantization: usual, options, hasBaseline } = MODELS[name] ?? {}
  const quantization = /** @type {QuantizationType | undefined} */ (values.quantization ?? usual)
  /** @type {Workload} */
  const workload = {
    load: { model, quantization, cacheDir: scratch },
    options: { voice: values.voice, seed: 1, normalize: false, ...options },
    rounds: Number(values.rounds),
    streams: values.streams.split(',').map(Number),
    isThorough: true,
  }
  /** @type {(workload: Workload, env?: NodeJS.ProcessEnv) => Measured} */
  const inChild = (workload, env) =>
    JSON.parse(run(process.execPath, ['bench/gpu/measure.js', JSON.stringify(workload)], { capture: true, env }))
  const python = () => interpreter('quality/breeze/requirements.txt')
  return {
    name: [isSynthetic ? name : path.basename(name), quantization, isSynthetic && 'random'].filter(Boolean).join(', '),
    ...inChild(workload),
    stock: values.stock
      ? inChild({ ...workload, streams: [], isThorough: false }, { BREEZE_STOCK_CUDA: '1' })
      : undefined,
    baseline:
      hasBaseline && !values['no-baseline']
        ? JSON.parse(run(python(), ['bench/gpu/baseline.py', model], { capture: true, env: pythonEnvironment }))
        : undefined,
  }
}

/** @param {{ speed: number } | undefined} result */
const times = (result) => result?.speed.toFixed(result.speed < 100 ? 1 : 0) ?? ''

/** @param {Row[]} rows */
function tables(rows) {
  const counts = rows[0].streamed.map(({ count }) => count)
  /** @type {(heading: string[], cells: (row: Row) => string[]) => string} */
  const table = (heading, cells) => format.table([heading, ...rows.map((row) => [row.name, ...cells(row)])])
  const stages = (/** @type {Row} */ { whole }) =>
    Object.entries(whole.timings).flatMap(([stage, time]) => (time >= 0.5 ? [`${stage} ${time.toFixed(1)}`] : []))
  return [
    table(['Times real time, in all', 'Stock', 'Whole', ...counts.map((count) => `${count} streams`), 'Book'], (row) =>
      [row.stock?.whole, row.whole, ...row.streamed, row.book].map(times),
    ),
    table(['Slowest, worst first audio', 'After loading', ...counts.map((count) => `${count} streams`)], (row) => [
      `${row.firstAfterLoad.toFixed(0)} ms`,
      ...row.streamed.map(({ slowest, firstAudio }) => `${times({ speed: slowest })}, ${firstAudio.toFixed(0)} ms`),
    ]),
    table(['Agreement', 'With the CPU', 'In a crowd', 'Audio', 'Stages in ms'], (row) => [
      row.withCpu ?? '',
      row.inCrowd ?? '',
      `${row.whole.seconds.toFixed(1)} s`,
      stages(row).join(', '),
    ]),
  ]
}

/** @param {string} scratch */
async function main(scratch) {
  const rows = []
  for (const name of positionals.length > 0 ? positionals : Object.keys(MODELS))
    rows.push(await measure(name, values.keep ? path.resolve(values.keep) : scratch))
  const card = devices().find(({ type }) => type === 'gpu')
  if (values.save) fs.writeFileSync(values.save, `${JSON.stringify({ card, rows })}\n`)
  console.log([`${card?.description} (${card?.backend})`, ...tables(rows)].join('\n\n'))
  for (const baseline of rows.flatMap((row) => (row.baseline ? [row.baseline] : []))) {
    const { eagerFrame, graphFrame, bytesPerSecond, operationsPerSecond } = baseline
    console.log(
      `A Breeze frame in transformers: ${eagerFrame.toFixed(1)} ms eager, ${graphFrame.toFixed(1)} ms as a CUDA graph\n` +
        `The card reads ${(bytesPerSecond / 1e12).toFixed(2)} TB/s, and does ${(operationsPerSecond / 1e12).toFixed(0)} TFLOP/s in F32`,
    )
  }
}

withScratch(main)
