'use strict'
// npm run bench:compare: this checkout against another built one, for the same samples and for speed.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')

const { root } = require('../scripts/run')
const { MINIATURES, PUBLISHED, REAL_SIZE, samplesModel, speedWorkloads } = require('./compare/models')
const { compareSamples } = require('./compare/samples')
const { prepareSide } = require('./compare/sides')
const { compareSpeed } = require('./compare/speed')
const { withScratch } = require('./scratch')
const { markdownTable } = require('./table')

const SAMPLE_MODELS = [...MINIATURES, ...PUBLISHED]
const USAGE = `Usage: npm run bench:compare -- OTHER_CHECKOUT [--only samples|speed] [--models A,B] [--real-size]
                                [--threads 1,2] [--rounds N]
Samples are compared for ${SAMPLE_MODELS.join(', ')}.
Speed is compared for ${PUBLISHED.join(', ')}, and with --real-size or by name for ${REAL_SIZE.join(', ')}.`

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      only: { type: 'string' },
      models: { type: 'string' },
      'real-size': { type: 'boolean' },
      threads: { type: 'string', default: '1,2' },
      rounds: { type: 'string' },
    },
  })
  const { only } = values
  const named = values.models?.split(',')
  const threadCounts = values.threads.split(',').map(Number)
  const rounds = values.rounds === undefined ? undefined : Number(values.rounds)
  const wanted = named ?? [...SAMPLE_MODELS, ...(values['real-size'] ? REAL_SIZE : [])]
  const forSamples = only === 'speed' ? [] : wanted.filter((name) => SAMPLE_MODELS.includes(name))
  const forSpeed = only === 'samples' ? [] : wanted.filter((name) => [...PUBLISHED, ...REAL_SIZE].includes(name))
  const isValid =
    positionals.length === 1 &&
    [undefined, 'samples', 'speed'].includes(only) &&
    [...threadCounts, rounds ?? 1].every((count) => Number.isInteger(count) && count > 0) &&
    (named ?? []).every((name) => forSamples.includes(name) || forSpeed.includes(name))
  if (!isValid) throw new Error(USAGE)
  // npm runs a script in the project's root, wherever it was called.
  const other = path.resolve(process.env.INIT_CWD ?? '.', positionals[0])
  if (!fs.existsSync(path.join(other, 'prebuilds'))) throw new Error(`${other} is not a built checkout`)
  return { other, forSamples, forSpeed, threadCounts, rounds }
}

/** @param {string} scratch */
async function main(scratch) {
  const { other, forSamples, forSpeed, threadCounts, rounds } = readArguments()
  const sides = [root, other].map((checkout) => prepareSide(checkout, scratch))
  console.log(`${os.cpus()[0]?.model}, ${os.availableParallelism()} cores, Node ${process.version}.`)
  console.log(`This checkout is ${root}, and the other is ${other}.\n`)

  for (const name of forSamples) {
    const { cases, refused, audioSeconds, differences } = await compareSamples(sides, samplesModel(name, scratch))
    const verdict = differences.length > 0 ? `${differences.length} DIFFER` : 'identical'
    console.log(`${name}: ${verdict} (${cases} cases, ${refused} refused, ${audioSeconds.toFixed()} s of audio)`)
    for (const difference of differences) console.log(`  ${difference}`)
    if (differences.length > 0) process.exitCode = 1
  }

  if (forSpeed.length > 0) console.log('\nMedians over the rounds. Above 1x, this checkout is ahead.\n')
  for (const name of forSpeed) {
    for (const workload of await speedWorkloads(name, scratch)) {
      for (const threads of threadCounts) {
        const { heading, rows } = await compareSpeed(sides, workload, { threads, rounds })
        console.log(markdownTable(heading, rows))
      }
    }
  }
}

withScratch(main)
