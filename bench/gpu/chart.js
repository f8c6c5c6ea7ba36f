'use strict'
// Draws what `npm run bench:gpu -- --stock --save RESULTS.json` measured.
//
//   node bench/gpu/chart.js RESULTS.json > CHART.svg

const fs = require('node:fs')
const { barChart } = require('../chart')

/** @type {{ card: { description: string }, rows: import('./index').Row[] }} */
const { card, rows } = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'))

process.stdout.write(
  barChart({
    title: `Speed on an ${card.description}`,
    note: 'Each stream speaks about ten seconds. Longer is better.',
    series: ['32 streams, in all', 'One stream', "One, with ggml's kernels alone"],
    panels: [{ title: 'Times real time', format: (times) => `${times.toFixed(times < 30 ? 1 : 0)}x` }],
    groups: [
      {
        rows: rows.map(({ name, streamed, stock }) => ({
          label: name,
          values: [[...[32, 1].map((size) => streamed.find(({ count }) => count === size)?.speed), stock?.whole.speed]],
        })),
      },
    ],
  }),
)
