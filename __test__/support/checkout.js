'use strict'
// A copy of the checkout to pack from, with another prefix or with builds that this machine has not made.

const fs = require('node:fs')
const path = require('node:path')
const manifest = require('../../package.json')
const { platform, root } = require('./install')
const { scratchFolder, start } = require('./programs')

const prebuilds = path.join(root, 'prebuilds', platform)

/** The file name that a GPU module has on this platform, after the pattern of the CPU's. */
function moduleName(backend) {
  const cpu = /(?<=ggml-)cpu[^.]*/
  return fs
    .readdirSync(prebuilds)
    .find((name) => cpu.test(name))
    .replace(cpu, backend)
}

/**
 * `standIns` gives the contents of files by their paths in prebuilds/. `built` adds this platform's real addon.
 * Gives a function that runs the copy's `npm run package` with these flags, into a new `folder`.
 */
function copyCheckout({ prefix = manifest.config.platformPackagePrefix, standIns = {}, built = false }) {
  const copy = scratchFolder()
  const own = ['index.js', 'index.d.ts', 'bin', 'lib', 'npm', 'scripts', 'LICENSE', 'THIRD_PARTY_NOTICES.md']
  const options = { recursive: true, filter: (file) => !/^(gpu|synthetic)/.test(path.basename(file)) }
  for (const name of [...own, ...(built ? [path.relative(root, prebuilds)] : [])])
    fs.cpSync(path.join(root, name), path.join(copy, name), options)
  fs.symlinkSync(path.join(root, 'node_modules'), path.join(copy, 'node_modules'), 'junction')
  const changed = { ...manifest, config: { platformPackagePrefix: prefix } }
  fs.writeFileSync(path.join(copy, 'package.json'), JSON.stringify(changed))
  for (const [name, contents] of Object.entries(standIns)) {
    const file = path.join(copy, 'prebuilds', name)
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(file, contents)
  }
  return async (...flags) => {
    const folder = scratchFolder()
    const { ended } = start(process.execPath, [path.join(copy, 'scripts', 'package.js'), folder, ...flags])
    return { folder, ...(await ended) }
  }
}

module.exports = { copyCheckout, moduleName }
