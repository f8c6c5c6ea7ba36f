'use strict'

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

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

module.exports = { withScratch }
