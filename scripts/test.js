'use strict'
// Installs, builds, and runs the Rust and JavaScript tests, or the JavaScript ones that are named.
//
//   --real FAMILY      that family's test on its real weights, which needs access to the hub and a large download
//   --platforms NAME   a test that needs more than the build does: an emulator, a GPU module, or minutes of compiling
//   --built            does not build, and so tests what is in prebuilds/, such as a build for release

const fs = require('node:fs')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { build, installDependencies } = require('./build')
const { root, run } = require('./run')

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { real: { type: 'boolean' }, platforms: { type: 'boolean' }, built: { type: 'boolean' } },
})
const suite = Object.keys(values).find((name) => name !== 'built') ?? ''
const folder = path.join(root, '__test__', suite)
const wanted = (/** @type {string} */ name) => positionals.length === 0 || positionals.includes(name.split('.')[0])
const files = fs.readdirSync(folder).filter((name) => name.endsWith('.test.js') && wanted(name))
if (files.length === 0) {
  console.error(`${folder} has no test named ${positionals.join(' or ')}`)
  process.exit(2)
}

installDependencies()
if (!values.built) build()
if (!suite && positionals.length === 0) {
  const rustTests = ['test', '--release', '--locked', '--lib']
  run('cargo', rustTests)
  // The run above has shown these as ignored.
  if (fs.existsSync(path.join(root, '..', 'shared'))) run('cargo', [...rustTests, '--', '--ignored', 'shared_data'])
  run('cargo', ['test', '--locked', '--package', 'registry-model'])
}
// One file at a time: each keeps the cores busy, and some watch the process's memory and event loop.
run(process.execPath, [
  '--test',
  '--test-concurrency=1',
  '--test-reporter=spec',
  ...files.map((name) => path.join(folder, name)),
])
