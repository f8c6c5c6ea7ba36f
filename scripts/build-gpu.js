'use strict'
// Builds a GPU module into prebuilds/PLATFORM/gpu, where the addon finds it. It needs CMake and the backend's SDK.
//
//   npm run build:gpu -- cuda|vulkan|metal [--source GGML_DIR] [-- CMAKE_OPTIONS]
//
// `--source` names ggml's folder on a machine without cargo or a network.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { install, prebuilds } = require('./build')
const { ggmlSource } = require('./ggml-source')
const { root, run } = require('./run')

const MODULE = /ggml-(cuda|vulkan|metal)\.(so|dll|dylib)$/

const { values, positionals } = parseArgs({ allowPositionals: true, options: { source: { type: 'string' } } })
const [backend, ...cmakeOptions] = positionals
if (!['cuda', 'vulkan', 'metal'].includes(backend)) {
  console.error('Usage: npm run build:gpu -- cuda|vulkan|metal [--source GGML_DIR] [-- CMAKE_OPTIONS]')
  process.exit(2)
}

const folder = path.join(root, 'target', `gpu-${backend}`)
const settings = [
  `-DGGML_SOURCE=${path.resolve(values.source ?? ggmlSource())}`,
  `-DBACKEND=${backend}`,
  '-DCMAKE_BUILD_TYPE=Release',
]
run('cmake', ['-S', path.join('vendor', 'ggml-sys', 'gpu'), '-B', folder, ...settings, ...cmakeOptions])
const jobs = String(os.availableParallelism())
run('cmake', ['--build', folder, '--config', 'Release', '--target', `ggml-${backend}`, '--parallel', jobs])

const name = fs.readdirSync(path.join(folder, 'bin')).find((file) => MODULE.test(file)) ?? ''
const built = path.join(folder, 'bin', name)
if (process.platform === 'linux') run('strip', ['--strip-unneeded', built])
install(built, path.join(prebuilds, 'gpu', name))
console.log(`Built ${path.join(prebuilds, 'gpu', name)} (${Math.round(fs.statSync(built).size / 1e6)} MB)`)
