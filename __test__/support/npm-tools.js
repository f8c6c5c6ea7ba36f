'use strict'
// Programs from npm that only a few tests need, or that clash with a development dependency.

const fs = require('node:fs')
const path = require('node:path')
const { pathToFileURL } = require('node:url')
const { root } = require('./install')
const { succeed } = require('./programs')

/**
 * Installs a package under target/tools, unless it is there, and runs none of its scripts. Gives its node_modules.
 * `chosen` has versions by name, and takes the place of the optional dependencies.
 */
async function installNpmTool(name, version, chosen) {
  const label = [name, version, ...Object.keys(chosen ?? {})].join('-')
  const cwd = path.join(root, 'target', 'tools', label.replaceAll('@', '').replaceAll('/', '-'))
  // npm writes the lock file last.
  if (!fs.existsSync(path.join(cwd, 'package-lock.json'))) {
    fs.mkdirSync(cwd, { recursive: true })
    fs.writeFileSync(path.join(cwd, 'package.json'), JSON.stringify({ dependencies: { [name]: version, ...chosen } }))
    // The package may be for another platform.
    const flags = ['--force', '--ignore-scripts', '--no-audit', '--no-fund', ...(chosen ? ['--omit=optional'] : [])]
    await succeed('npm', ['install', ...flags], { cwd })
  }
  return path.join(cwd, 'node_modules')
}

/** For a package whose program is in an optional dependency of `scope`: the path of `file` in the one that npm chose. */
async function installNpmProgram(name, version, scope, file) {
  const folder = path.join(await installNpmTool(name, version), scope)
  return path.join(folder, fs.readdirSync(folder).sort()[0], file)
}

/** The same for a library, which is then imported as an app would. */
async function importNpmTool(name, version, chosen) {
  const entry = path.join(await installNpmTool(name, version, chosen), '..', 'entry.mjs')
  fs.writeFileSync(entry, `export * from '${name}'`)
  return import(pathToFileURL(entry))
}

/** Of the package `ai`: the last for Node 20, and the next. */
const AI_VERSIONS = ['6.0.347', '7.1.5']

module.exports = { AI_VERSIONS, importNpmTool, installNpmProgram, installNpmTool }
