'use strict'
// Builds the Linux addon as it is published: with every CPU variant, for the oldest system that Node 20 runs on. It
// needs micromamba, for conda-forge's compiler and glibc. Then it checks all that is in prebuilds/, GPU modules too.
//
//   npm run build:portable -- [--check-only]

const fs = require('node:fs')
const path = require('node:path')
const { build, prebuilds } = require('./build')
const { installTools, pathWith } = require('./conda')
const { root, run } = require('./run')

/**
 * The newest symbol versions that both Debian 10 and RHEL 8 have.
 * @type {Record<string, string>}
 */
const FLOOR = { GLIBC: '2.28', GLIBCXX: '3.4.25', CXXABI: '1.3.11', GCC: '7.0.0' }

/**
 * @param {string} listing What `readelf --version-info` prints.
 * @returns {string[]} The symbol versions that it needs of the system's libraries and that the floor lacks.
 */
function versionsAboveFloor(listing) {
  const needs = [...listing.matchAll(/Name: (([A-Z]+)_(\S+))\s+Flags:/g)]
  const above = needs.filter(
    // Collation puts a version that is a word, such as GLIBC_ABI_DT_RELR, after every number.
    ([, , library, version]) => library in FLOOR && version.localeCompare(FLOOR[library], 'en', { numeric: true }) > 0,
  )
  return [...new Set(above.map(([, name]) => name))]
}

/** @param {boolean} [recursive] With the GPU modules. */
function builtFiles(recursive = false) {
  const files = fs.readdirSync(prebuilds, { recursive }).map((name) => path.join(prebuilds, String(name)))
  return files.filter((file) => fs.statSync(file).isFile())
}

function buildPortable() {
  const sysroot = `sysroot_linux-${process.arch === 'arm64' ? 'aarch64' : '64'}=${FLOOR.GLIBC}`
  const PATH = pathWith(installTools('portable', ['gxx=13', sysroot, 'patchelf']))
  // Optimising all crates together leaves each generic function once.
  build(prebuilds, ['--config', 'profile.release.lto="fat"'], {
    // rustc links with the first `cc`.
    PATH,
    CARGO_TARGET_DIR: path.join(root, 'target', 'portable'),
    GGML_CPU_VARIANTS: 'all',
    CC: 'gcc',
    CXX: 'g++',
    // ggml needs a newer C++ library than the floor's, so each file takes what it uses. Hiding names lets the linker
    // drop the rest. Those of C stay, because the addon calls `ggml_graph_view`, which is not marked for export.
    CXXFLAGS: '-fvisibility=hidden -static-libstdc++ -Wl,--exclude-libs,ALL -Wl,--gc-sections',
    CXXSTDLIB: 'static:-bundle=stdc++',
  })
  // The compiler adds its own folder to the places where libraries are looked for.
  for (const file of builtFiles()) run('patchelf', ['--set-rpath', '$ORIGIN', file], { env: { PATH } })
  run(process.execPath, ['bin/breeze-tts.js', 'devices'])
}

function check() {
  for (const file of builtFiles(true)) {
    const above = versionsAboveFloor(run('readelf', ['--version-info', file], { capture: true, env: { LC_ALL: 'C' } }))
    console.log(`${path.basename(file)}: ${above.length > 0 ? `needs ${above.join(', ')}` : 'within the floor'}`)
    if (above.length > 0) process.exitCode = 1
  }
}

if (require.main === module) {
  if (!process.argv.includes('--check-only')) buildPortable()
  check()
}

module.exports = { versionsAboveFloor }
