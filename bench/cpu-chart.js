'use strict'
// Draws what `npm run bench:cpu` measured, or with `--table` lists it in Markdown.
//
//   node bench/cpu-chart.js bench/results/cpu.json > docs/performance.svg

const fs = require('node:fs')
const { parseArgs } = require('node:util')
const { barChart } = require('./chart')
const { markdownTable, megabytes, milliseconds, threadsInWords } = require('./table')

/** @import { Result } from './measure' */

const { values, positionals } = parseArgs({ allowPositionals: true, options: { table: { type: 'boolean' } } })
/** @type {{ machine: { cpu: string }, results: Result[] }} */
const { machine, results } = JSON.parse(fs.readFileSync(positionals[0], 'utf8'))

const threadCounts = [...new Set(results.map(({ threads }) => threads))]
const threadNames = threadCounts.map(threadsInWords)
/** A comparison's results follow each other, by thread count. */
const comparisons = results.flatMap((_, at) =>
  at % threadCounts.length ? [] : [results.slice(at, at + threadCounts.length)],
)

/** @param {Result} result */
const lead = ({ figures }) => figures.secondsPerAudioSecond.ratio
/** @param {Result} result */
const realTime = ({ figures }) => 1 / figures.secondsPerAudioSecond.engine
/** @param {number | undefined} ratio */
const times = (ratio = 0) => `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`

function chart() {
  const rows = comparisons.map((each) => ({
    label: `${each[0].workload} / ${each[0].rival}`,
    values: [each.map(lead)],
  }))
  return barChart({
    title: `Speed over each baseline on an ${machine.cpu}`,
    note: 'One utterance of about ten seconds. Longer is better, and 1x is as fast as the baseline.',
    series: threadNames,
    panels: [{ title: "Times the baseline's speed", format: times }],
    groups: [{ rows }],
  })
}

function table() {
  const heading = ['Model', 'Baseline', ...threadNames, 'Real time', 'First audio', 'Peak RSS', "The baseline's"]
  const rows = comparisons.map((each) => {
    const last = each[each.length - 1]
    const { firstAudioSeconds, peakBytes } = last.figures
    return [
      last.workload,
      last.rival,
      ...[...each.map(lead), realTime(last)].map(times),
      milliseconds(firstAudioSeconds.engine),
      ...[peakBytes.engine, peakBytes.baseline ?? 0].map(megabytes),
    ]
  })
  return markdownTable(heading, rows)
}

process.stdout.write(values.table ? table() : chart())
