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
  // There, npm is a batch file, and the shell would split a path at its spaces.
  const shell = process.platform === 'win32' && program === 'npm'
  const { error, status, stdout } = spawnSync(program, shell ? parameters.map((word) => `"${word}"`) : parameters, {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ['inherit', capture ? 'pipe' : 'inherit', 'inherit'],
    encoding: 'utf8',
    maxBuffer: 64 << 20,
    shell,
  })
  if (error) console.error(`Cannot run ${program}: ${error.message}. Is it installed, and on the PATH?`)
  if (status !== 0) process.exit(status ?? 1)
  return stdout
}

module.exports = { root, run }
