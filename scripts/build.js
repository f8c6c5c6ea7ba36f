'use strict'
// Builds the addon and puts it, with ggml's libraries and the program of tools/synthetic, in prebuilds/PLATFORM-ARCH.
// Arguments go to cargo.

const fs = require('node:fs')
const path = require('node:path')
const { root, run } = require('./run')

const LIBRARY = /\.(so(\.\d+)?|dylib|dll)$/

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

/**
 * @param {string} folder
 * @param {string[]} cargoArguments
 * @param {NodeJS.ProcessEnv} [env]
 */
function build(folder, cargoArguments, env) {
  const parameters = ['build', '--release', '--locked', '--message-format=json-render-diagnostics', ...cargoArguments]
  const messages = run('cargo', parameters, { capture: true, env })
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

  const addon = messages.find((message) => message.target?.crate_types.includes('cdylib'))
  install(
    addon.filenames.find((/** @type {string} */ name) => LIBRARY.test(name)),
    path.join(folder, 'breeze-tts.node'),
  )

  const { executable } = messages.find((message) => message.target?.name === 'synthetic')
  install(executable, path.join(folder, path.basename(executable)))

  const ggml = messages.find((message) => message.out_dir && message.package_id.includes('ggml-sys'))
  const libraries = path.join(ggml.out_dir, 'lib')
  for (const name of fs.readdirSync(libraries).filter((name) => LIBRARY.test(name))) {
    install(path.join(libraries, name), path.join(folder, name))
  }
}

const prebuilds = path.join(root, 'prebuilds', `${process.platform}-${process.arch}`)

if (require.main === module) build(prebuilds, process.argv.slice(2))

module.exports = { build, install, prebuilds }
