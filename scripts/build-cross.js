'use strict'
// Builds the addon as it is published, with every CPU variant, into prebuilds/PLATFORM. It runs on Linux x64, needs
// micromamba and Python, and installs its compilers under target/tools.
//
//   npm run build:cross -- PLATFORM...

const fs = require('node:fs')
const path = require('node:path')
const { collect, runCargo } = require('./build')
const { withZig } = require('./cross-tools')
const { FLOOR, checkFloor } = require('./glibc-floor')
const { root } = require('./run')

/**
 * Zig's C++ library is linked in, so no file needs more than the system's own C library.
 * @type {Record<string, string>}
 */
const TARGETS = {
  'linux-x64': `x86_64-unknown-linux-gnu.${FLOOR.GLIBC}`,
  'linux-arm64': `aarch64-unknown-linux-gnu.${FLOOR.GLIBC}`,
  'linux-x64-musl': 'x86_64-unknown-linux-musl',
  'win32-x64': 'x86_64-pc-windows-gnullvm',
}

/**
 * For MinGW, napi insists on linking to a libnode.dll, though the addon imports nothing from it.
 * @returns {string} A folder with an empty one.
 */
function emptyLibnode() {
  const folder = path.join(root, 'target', 'tools', 'libnode')
  fs.mkdirSync(folder, { recursive: true })
  fs.writeFileSync(path.join(folder, 'libnode.dll'), '')
  fs.writeFileSync(path.join(folder, 'libnode.a'), '!<arch>\n')
  return folder
}

/**
 * @param {string} platform
 * @param {string[]} [selection] Cargo's arguments, for another target than the addon.
 * @returns {any[]} Cargo's messages.
 */
function crossCargo(platform, selection = []) {
  // RUSTC_BOOTSTRAP lets a stable Rust compile its standard library.
  const env = { ...withZig(), GGML_CPU_VARIANTS: 'all', RUSTC_BOOTSTRAP: '1', LIBNODE_PATH: emptyLibnode() }
  const parameters = ['zigbuild', '--profile=dist', `--target=${TARGETS[platform]}`, '-Zbuild-std=std,panic_unwind']
  return runCargo([...parameters, ...selection], env)
}

/**
 * @param {string} platform
 * @returns {string} The folder that it is in.
 */
function buildCross(platform) {
  const folder = path.join(root, 'prebuilds', platform)
  collect(crossCargo(platform), folder)
  const files = fs.readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile())
  if (TARGETS[platform].endsWith(FLOOR.GLIBC)) checkFloor(files.map(({ name }) => path.join(folder, name)))
  return folder
}

if (require.main === module) {
  const platforms = process.argv.slice(2)
  if (platforms.length === 0 || !platforms.every((platform) => Object.hasOwn(TARGETS, platform))) {
    console.error(`Usage: npm run build:cross -- PLATFORM...\nThe platforms are ${Object.keys(TARGETS).join(', ')}`)
    process.exit(2)
  }
  for (const platform of platforms) console.log(`Built ${buildCross(platform)}`)
}

module.exports = { buildCross, crossCargo }
