'use strict'
// What the project's scripts share.

const { spawnSync } = require('node:child_process')
const path = require('node:path')

const root = path.join(__dirname, '..')

/**
 * Runs a program in the project's root. If it fails, so does this process.
 * @param {string} program
 * @param {string[]} parameters
 * @param {{ capture?: boolean, env?: NodeJS.ProcessEnv }} [options] `capture` returns its standard output.
 */
function run(program, parameters, { capture = false, env = {} } = {}) {
  const { error, status, stdout } = spawnSync(program, parameters, {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ['inherit', capture ? 'pipe' : 'inherit', 'inherit'],
    encoding: 'utf8',
    maxBuffer: Infinity,
    // There, npm is a batch file.
    shell: process.platform === 'win32' && program === 'npm',
  })
  if (error) console.error(`Cannot run ${program}: ${error.message}. The README lists what a build needs.`)
  if (status !== 0) process.exit(status ?? 1)
  return stdout
}

module.exports = { root, run }
