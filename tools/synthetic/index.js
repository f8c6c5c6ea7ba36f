'use strict'
// Writes a checkpoint with seeded random weights in its makers' layout. It needs the built addon, and no network.

const { parseArgs } = require('node:util')
const { modelNames, writeSynthetic } = require('../../lib/tools')

const { values, positionals } = parseArgs({ allowPositionals: true, options: { miniature: { type: 'boolean' } } })
if (positionals.length !== 2) {
  console.error(`Usage: npm run synthetic -- ${modelNames().join('|')} DIR [--miniature]`)
  process.exit(2)
}
writeSynthetic(positionals[0], positionals[1], values).then(
  () => console.log(`Wrote ${positionals[1]}. Its weights are random: it makes noise, not speech.`),
  (error) => {
    console.error(error.message)
    process.exitCode = 1
  },
)
