'use strict'

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

const { run } = require('../scripts/run')

/**
 * Runs a benchmark with a folder for its checkpoints, which may be gigabytes and go however the process ends.
 * @param {(scratch: string) => Promise<void>} main
 */
function withScratch(main) {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-bench-'))
  process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }))
  process.on('SIGINT', () => process.exit(130))
  main(scratch).catch((error) => {
    console.error(error.message)
    process.exitCode = 1
  })
}

/**
 * Writes a checkpoint with random weights, and gives its folder.
 * @param {string} scratch
 * @param {string} name
 * @param {{ miniature?: boolean }} [options]
 */
function writeCheckpoint(scratch, name, { miniature = false } = {}) {
  const folder = fs.mkdtempSync(path.join(scratch, 'checkpoint-'))
  // In a child, because a process starts with its parent's peak RSS.
  run(process.execPath, ['tools/synthetic/index.js', name, folder, ...(miniature ? ['--miniature'] : [])], {
    capture: true,
  })
  return folder
}

module.exports = { withScratch, writeCheckpoint }
