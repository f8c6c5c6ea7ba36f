'use strict'
// Draws what bench/memory.js measured.
//
//   node bench/memory-chart.js bench/results/memory.jsonl > docs/memory.svg
//
// The file has the output of one run with `--json` on each line.

const fs = require('node:fs')
const format = require('../lib/cli/format')
const { barChart } = require('./chart')

/**
 * @typedef {Record<'hostPeak' | 'hostPlan' | 'gpuPeak' | 'gpuPlan' | 'secondsPerSecond', number>} Figures
 * @typedef {{ model: string, device: string, hardware: string, bytes: number, rows: (Figures & { name: string })[] }} Run
 */

/** @param {number} bytes */
const megabytes = (bytes) => `${Math.round(bytes / 1e6).toLocaleString('en-US')} MB`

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

const lines = fs.readFileSync(process.argv[2], 'utf8').trim().split('\n')
process.stdout.write(
  barChart({
    title: 'Peak memory and speed by mode and budget',
    note: 'Shorter is better. Each model has its own scales.',
    series: ['Measured', 'Planned'],
    panels: [
      { title: 'Host peak', format: megabytes },
      { title: 'GPU peak', format: megabytes },
      { title: 'Seconds per second of audio', format: (ratio) => ratio.toPrecision(2) },
    ],
    groups: lines.map((line) => group(JSON.parse(line))),
    scalesEachGroup: true,
  }),
)
