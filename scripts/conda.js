'use strict'
// Toolchains from conda-forge, for the builds that the machine's own cannot do.

const fs = require('node:fs')
const path = require('node:path')
const { root, run } = require('./run')

/**
 * Installs packages under target/tools with micromamba, unless they are there.
 * @param {string} name
 * @param {string[]} specifications The packages, and any flag for `micromamba create`.
 * @returns {string} Their prefix.
 */
function installTools(name, specifications) {
  const prefix = path.join(root, 'target', 'tools', name)
  const installed = path.join(prefix, 'installed.txt')
  if (!fs.existsSync(installed) || fs.readFileSync(installed, 'utf8') !== specifications.join(' ')) {
    fs.rmSync(prefix, { recursive: true, force: true })
    run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', ...specifications])
    fs.writeFileSync(installed, specifications.join(' '))
  }
  return prefix
}

/**
 * A value for PATH that starts with a prefix's programs.
 * @param {string} prefix
 */
function pathWith(prefix) {
  return path.join(prefix, 'bin') + path.delimiter + process.env.PATH
}

module.exports = { installTools, pathWith }
