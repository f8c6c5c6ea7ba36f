'use strict'
// Draws what `npm run bench:gpu -- --stock --json` measured.
//
//   node bench/gpu/chart.js RESULTS.json > CHART.svg

const fs = require('node:fs')
const { barChart } = require('../chart')
const { speed } = require('./measure')

/** @type {{ card: { description: string }, rows: import('./index').Row[] }} */
const { card, rows } = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'))

process.stdout.write(
  barChart({
    title: `Speed on an ${card.description}`,
    note: 'One utterance of about ten seconds. Longer is better.',
    series: ['With our CUDA kernels', "With ggml's alone"],
    panels: [{ title: 'Times real time', format: (times) => `${times.toFixed(times < 30 ? 1 : 0)}x` }],
    groups: [
      {
        rows: rows.map(({ name, whole, stock }) => ({
          label: name,
          values: [[speed(whole), stock && speed(stock.whole)]],
        })),
      },
    ],
  }),
)
