'use strict'
// npm run bench:latency: how long cancelling takes, and how long the host waits while an engine works.

const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')

const { inspect } = require('../index')
const { modelNames } = require('../lib/tools')
const { run } = require('../scripts/run')
const { median } = require('./measure')
const { withScratch, writeCheckpoint } = require('./scratch')
const { markdownTable } = require('./table')

const DEFAULT_VOICE = 'default'
const MODELS = [DEFAULT_VOICE, ...modelNames()]
/** How to start a program that is written for Node's modules. */
const RUNTIMES = {
  node: () => [process.execPath],
  // @ts-expect-error The package has no types.
  bare: () => [require('bare-runtime')(), path.join(__dirname, '..', '__test__', 'bare', 'as-node.js')],
}
const USAGE = `Usage: npm run bench:latency -- [MODEL...] [--tries 20] [--runtimes node,bare] [--json]
MODEL is '${DEFAULT_VOICE}' for the default voice, or the miniature of ${modelNames().join(', ')}; all by default.`

/** @type {[label: string, measurement: import('./latency/worker').Measurement, poolSize?: number][]} */
const ROWS = [
  ['From a signal to the rejection', 'signal'],
  ['From `engine.cancel()` to the rejection', 'cancel'],
  ['From leaving a stream to its end', 'leave'],
  ['Longest event-loop stall over load, speech and dispose', 'stall'],
  ['`fs.stat` behind 100 requests, pool of 1', 'fileWait', 1],
  ['`fs.stat` behind 100 requests, pool of 4', 'fileWait', 4],
]

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      tries: { type: 'string', default: '20' },
      runtimes: { type: 'string', default: Object.keys(RUNTIMES).join() },
      json: { type: 'boolean' },
    },
  })
  const [tries, runtimes] = [Number(values.tries), values.runtimes.split(',')]
  const areKnown = positionals.every((name) => MODELS.includes(name)) && runtimes.every((name) => name in RUNTIMES)
  if (!areKnown || !Number.isInteger(tries) || tries < 1) throw new Error(USAGE)
  const models = positionals.length > 0 ? positionals : MODELS
  return { models, tries, runtimes: /** @type {(keyof typeof RUNTIMES)[]} */ (runtimes), json: values.json }
}

/**
 * Each row has a process of its own.
 * @param {keyof typeof RUNTIMES} runtime
 * @param {string} gguf
 * @param {number} tries
 */
function measureRows(runtime, gguf, tries) {
  const [program, ...flags] = RUNTIMES[runtime]()
  return ROWS.map(([label, measurement, poolSize = 4]) => {
    const parameters = [...flags, path.join(__dirname, 'latency', 'worker.js'), measurement, gguf, String(tries)]
    /** @type {number[]} */
    const times = JSON.parse(run(program, parameters, { capture: true, env: { UV_THREADPOOL_SIZE: `${poolSize}` } }))
    return { label, median: median(times), worst: Math.max(...times), times }
  })
}

/** @param {string} scratch */
async function main(scratch) {
  const { models, tries, runtimes, json } = readArguments()
  const machine = { cpu: os.cpus()[0]?.model, cores: os.availableParallelism(), node: process.version }
  if (!json) {
    console.log(`${machine.cpu}, ${machine.cores} cores, Node ${machine.node}, one engine thread.`)
    console.log(`Milliseconds over ${tries} tries, none discarded.\n`)
  }
  const results = []
  for (const name of models) {
    const { path: gguf } =
      name === DEFAULT_VOICE
        ? await inspect(modelNames()[0])
        : await inspect(writeCheckpoint(scratch, name, { miniature: true }), { cacheDir: scratch })
    const model = name === DEFAULT_VOICE ? 'default voice' : `${name}, miniature`
    const columns = runtimes.map((runtime) => ({ model, runtime, rows: measureRows(runtime, gguf, tries) }))
    results.push(...columns)
    const heading = [model, ...runtimes.flatMap((runtime) => [`${runtime}, median`, `${runtime}, worst`])]
    const cells = ROWS.map(([label], row) => [
      label,
      ...columns.flatMap(({ rows }) => [rows[row].median.toFixed(1), rows[row].worst.toFixed(1)]),
    ])
    if (!json) console.log(markdownTable(heading, cells))
  }
  if (json) console.log(JSON.stringify({ machine, tries, results }, null, 2))
}

withScratch(main)
