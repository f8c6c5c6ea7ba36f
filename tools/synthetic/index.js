'use strict'
// Starts the program that writes checkpoints with seeded random weights. `npm run build` puts it beside the addon, so
// that it also runs on a machine without Rust or a network.

const { spawn } = require('node:child_process')
const { once } = require('node:events')
const path = require('node:path')
const { platform } = require('../../lib/platform')

const PROGRAM = path.join(__dirname, '..', '..', 'prebuilds', platform, 'synthetic')

/**
 * @param {string[]} words
 * @param {'inherit' | 'ignore'} output
 * @returns {Promise<number | null>} Its exit status.
 */
async function start(words, output) {
  const [status] = await once(spawn(PROGRAM, words, { stdio: ['ignore', output, 'inherit'] }), 'exit')
  return status
}

/**
 * @param {string} name
 * @param {string} folder
 * @param {{ miniature?: boolean }} [options]
 */
async function writeSynthetic(name, folder, { miniature = false } = {}) {
  const status = await start([name, folder, ...(miniature ? ['--miniature'] : [])], 'ignore')
  if (status !== 0) throw new Error(`Cannot write a checkpoint of ${name} to ${folder}`)
}

if (require.main === module) {
  start(process.argv.slice(2), 'inherit').then(
    (status) => (process.exitCode = status ?? 1),
    (error) => {
      console.error(`Cannot start ${PROGRAM}: ${error.message}. Run "npm run build" first`)
      process.exitCode = 1
    },
  )
}

module.exports = { writeSynthetic }
