'use strict'
// Python for the references and baselines. Nothing in the package or in `npm test` needs it.

const { spawnSync } = require('node:child_process')
const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { root } = require('../scripts/run')

const IS_WINDOWS = process.platform === 'win32'

/** Lets a script import from quality/, and start the Node that runs this one. */
const pythonEnvironment = {
  ...process.env,
  PYTHONPATH: [path.join(root, 'quality'), process.env.PYTHONPATH].filter(Boolean).join(path.delimiter),
  PYTHONUTF8: '1',
  NODE: process.execPath,
}

/**
 * Its output goes to standard error, which leaves standard output to the results.
 * @param {string} command
 * @param {string[]} args
 */
function setUp(command, args) {
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] })
  if (status === 0) return
  const advice = 'Install Python 3.11 or later, or set BREEZE_PYTHON to an interpreter that has the packages'
  throw new Error(`${command} ${args.join(' ')} failed. ${advice}`, { cause: error })
}

/**
 * The interpreter that BREEZE_PYTHON names, or else that of a virtual environment under .venv/, made on first use.
 * Each version of a requirements file has its own, since the references pin conflicting packages.
 * A line `# no-deps: PACKAGE` in it installs that package without what it depends on.
 * @param {string} requirements A path from the project's root.
 * @returns {string}
 */
function interpreter(requirements) {
  if (process.env.BREEZE_PYTHON) return process.env.BREEZE_PYTHON
  const file = path.join(root, requirements)
  const folder = path.join(root, '.venv', createHash('sha256').update(fs.readFileSync(file)).digest('hex').slice(0, 12))
  const python = path.join(folder, IS_WINDOWS ? 'Scripts/python.exe' : 'bin/python')
  const installed = path.join(folder, 'requirements.txt')
  if (!fs.existsSync(installed)) {
    console.error(`Installing ${requirements} into ${folder}`)
    setUp(IS_WINDOWS ? 'python' : 'python3', ['-m', 'venv', '--clear', folder])
    setUp(python, ['-m', 'pip', 'install', '--quiet', '--requirement', file])
    const bare = fs.readFileSync(file, 'utf8').match(/(?<=^# no-deps: )\S+/gm)
    if (bare) setUp(python, ['-m', 'pip', 'install', '--quiet', '--no-deps', ...bare])
    fs.copyFileSync(file, installed)
  }
  return python
}

/**
 * Runs a script to its end. Both paths start from the project's root.
 * @param {string} script
 * @param {string} requirements
 * @param {string[]} args
 * @returns {number} Its exit status.
 */
function runPython(script, requirements, args) {
  const { status, error } = spawnSync(interpreter(requirements), [path.join(root, script), ...args], {
    stdio: 'inherit',
    env: pythonEnvironment,
  })
  if (error) throw error
  return status ?? 1
}

module.exports = { interpreter, pythonEnvironment, runPython }
