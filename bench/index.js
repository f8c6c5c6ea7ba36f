'use strict'
// npm run bench: this engine against ONNX Runtime or a model's own package, on the same file, input and threads.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')

const { measure } = require('./measure')
const { withScratch, writeCheckpoint } = require('./scratch')
const { table } = require('./table')

const DEFAULT_ROUNDS = 7
const FAMILIES = fs.readdirSync(path.join(__dirname, 'families')).map((file) => path.parse(file).name)
const USAGE = `Usage: npm run bench -- [FAMILY...] [--threads 1,2] [--rounds N] [--no-baseline] [--json] [--save FILE]
FAMILY is one of ${FAMILIES.join(', ')}; piper by default.`

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      threads: { type: 'string', default: '1,2' },
      rounds: { type: 'string' },
      'no-baseline': { type: 'boolean' },
      json: { type: 'boolean' },
      save: { type: 'string' },
    },
  })
  const families = positionals.length > 0 ? positionals : ['piper']
  const threadCounts = values.threads.split(',').map(Number)
  const rounds = values.rounds === undefined ? undefined : Number(values.rounds)
  const countsAreValid = [...threadCounts, rounds ?? 1].every((count) => Number.isInteger(count) && count > 0)
  if (!countsAreValid || !families.every((family) => FAMILIES.includes(family))) throw new Error(USAGE)
  return { families, threadCounts, rounds, alone: values['no-baseline'], json: values.json, save: values.save }
}

/** @param {string} scratch */
async function main(scratch) {
  const { families, threadCounts, rounds, alone, json, save } = readArguments()
  const machine = { cpu: os.cpus()[0]?.model, cores: os.availableParallelism(), node: process.version }
  if (!json)
    console.log(`${machine.cpu}, ${machine.cores} cores, Node ${machine.node}. Above 1x, breeze-tts is ahead.\n`)

  /** @param {string} name */
  const synthetic = (name) => writeCheckpoint(scratch, name)
  const results = []
  for (const family of families) {
    /** @type {import('./contenders').Family} */
    const workloads = require(`./families/${family}.js`)
    for (const workload of await workloads({ synthetic, alone })) {
      // What is converted from a scratch checkpoint must not stay in the user's cache.
      if (String(workload.load.model).startsWith(scratch)) workload.load.cacheDir ??= path.join(scratch, 'cache')
      if (alone) delete workload.baseline
      for (const threads of threadCounts) {
        const result = await measure(family, workload, { threads, rounds: rounds ?? workload.rounds ?? DEFAULT_ROUNDS })
        results.push(result)
        if (!json) console.log(table(result))
      }
    }
  }
  if (json) console.log(JSON.stringify({ machine, results }, null, 2))
  if (save) fs.writeFileSync(save, `${JSON.stringify({ machine, results })}\n`)
}

withScratch(main)
