'use strict'
// Builds the addon and puts it, with ggml's libraries and the program of tools/synthetic, in prebuilds/PLATFORM.
// Arguments go to cargo, such as `--profile=dist` for the addon as it is published.

const fs = require('node:fs')
const path = require('node:path')
const { platform } = require('../lib/platform')
const { root, run } = require('./run')

const LIBRARY = /\.(so|dylib|dll)$/

/**
 * Replaces rather than overwrites, which would crash a process that has the old file loaded.
 * @param {string} from
 * @param {string} to
 */
function install(from, to) {
  fs.mkdirSync(path.dirname(to), { recursive: true })
  fs.copyFileSync(from, `${to}.new`)
  fs.renameSync(`${to}.new`, to)
}

/** Cargo needs them too, for CLDR's data. */
function installDependencies() {
  if (!fs.existsSync(path.join(root, 'node_modules', 'cldr-core')))
    run('npm', ['ci', '--ignore-scripts', '--include=dev'])
}

/**
 * @param {string[]} parameters A command that builds, and its arguments.
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {any[]} Cargo's messages.
 */
function runCargo(parameters, env) {
  installDependencies()
  return run('cargo', [...parameters, '--locked', '--message-format=json-render-diagnostics'], { capture: true, env })
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}

/**
 * Puts what a build has made in `folder`, in place of the libraries of any earlier build.
 * @param {any[]} messages
 * @param {string} folder
 */
function collect(messages, folder) {
  const addon = messages.find((message) => message.target?.name === 'breeze_tts')
  install(
    addon.filenames.find((/** @type {string} */ name) => LIBRARY.test(name)),
    path.join(folder, 'breeze-tts.node'),
  )

  const { executable } = messages.find((message) => message.target?.name === 'synthetic')
  install(executable, path.join(folder, path.basename(executable)))

  const ggml = messages.find((message) => message.out_dir && message.package_id.includes('ggml-sys'))
  const libraries = path.join(ggml.out_dir, 'lib')
  const names = fs.readdirSync(libraries).filter((name) => LIBRARY.test(name))
  for (const name of names) install(path.join(libraries, name), path.join(folder, name))
  const stale = fs.readdirSync(folder).filter((name) => name.includes('ggml') && !names.includes(name))
  for (const name of stale) fs.rmSync(path.join(folder, name))
}

const prebuilds = path.join(root, 'prebuilds', platform)

/** @param {string[]} [cargoArguments] */
function build(cargoArguments = []) {
  const profile = cargoArguments.some((word) => word.startsWith('--profile')) ? [] : ['--release']
  collect(runCargo(['build', ...profile, ...cargoArguments]), prebuilds)
}

if (require.main === module) build(process.argv.slice(2))

module.exports = { build, collect, install, installDependencies, prebuilds, runCargo }
