'use strict'
// Draws what bench/memory.js measured, or with `--table` lists it in Markdown.
//
//   node bench/memory-chart.js bench/results/memory.jsonl > docs/memory.svg
//
// The file has the output of one run with `--json` on each line.

const fs = require('node:fs')
const { parseArgs } = require('node:util')
const format = require('../lib/cli/format')
const { barChart } = require('./chart')
const { markdownTable } = require('./table')

/**
 * @typedef {Record<'hostPeak' | 'hostPlan' | 'gpuPeak' | 'gpuPlan' | 'secondsPerSecond', number>} Figures
 * @typedef {{ model: string, device: string, hardware: string, bytes: number, rows: (Figures & { name: string })[] }} Run
 */

/** @param {number} bytes */
const megabytes = (bytes) => `${Math.round(bytes / 1e6).toLocaleString('en-US')} MB`

/** @param {number} value */
const ratio = (value) => value.toPrecision(2)

/** @param {Run} run */
function group({ model, device, hardware, bytes, rows }) {
  return {
    title: `${model} (${format.bytes(bytes)}) on ${hardware}`,
    rows: rows.map(({ name, hostPeak, hostPlan, gpuPeak, gpuPlan, secondsPerSecond }) => ({
      label: name,
      values: [[hostPeak, hostPlan], device === 'cpu' ? [] : [gpuPeak, gpuPlan], [secondsPerSecond]],
    })),
  }
}

/** @param {Run[]} runs */
function chart(runs) {
  return barChart({
    title: 'Peak memory and speed by mode and budget',
    note: 'Shorter is better. Each model has its own scales.',
    series: ['Measured', 'Planned'],
    panels: [
      { title: 'Host peak', format: megabytes },
      { title: 'GPU peak', format: megabytes },
      { title: 'Seconds per second of audio', format: ratio },
    ],
    groups: runs.map(group),
    scalesEachGroup: true,
  })
}

/** @param {Run[]} runs */
function table(runs) {
  const heading = ['Model', 'Case', 'Host peak', 'Planned', 'GPU peak', 'Planned', 'Seconds per second of audio']
  const rows = runs.flatMap(({ model, device, rows }) =>
    rows.map(({ name, hostPeak, hostPlan, gpuPeak, gpuPlan, secondsPerSecond }, index) => [
      index > 0 ? '' : `${model}, ${device.toUpperCase()}`,
      `\`${name}\``,
      ...[hostPeak, hostPlan, gpuPeak, gpuPlan].map((bytes) => (bytes > 0 ? megabytes(bytes) : '')),
      ratio(secondsPerSecond),
    ]),
  )
  return markdownTable(heading, rows)
}

const { values, positionals } = parseArgs({ allowPositionals: true, options: { table: { type: 'boolean' } } })
const lines = fs.readFileSync(positionals[0], 'utf8').trim().split('\n')
process.stdout.write((values.table ? table : chart)(lines.map((line) => JSON.parse(line))))
