'use strict'
// Installs, builds, and runs the Rust and JavaScript tests. With `--real FAMILY`, runs that family's test on its
// real weights instead, which needs access to the hub and a large download.

const fs = require('node:fs')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { build, prebuilds } = require('./build')
const { root, run } = require('./run')

const { values, positionals } = parseArgs({ allowPositionals: true, options: { real: { type: 'boolean' } } })
const folder = path.join(root, '__test__', values.real ? 'real' : '')
const wanted = (/** @type {string} */ name) => positionals.length === 0 || positionals.includes(name.split('.')[0])
const files = fs.readdirSync(folder).filter((name) => name.endsWith('.test.js') && wanted(name))
if (files.length === 0) {
  console.error(`${folder} has no test named ${positionals.join(' or ')}`)
  process.exit(2)
}

if (!fs.existsSync(path.join(root, 'node_modules'))) run('npm', ['install', '--no-save', '--ignore-scripts'])
build(prebuilds, [])
if (!values.real && positionals.length === 0) {
  run('cargo', ['test', '--release', '--locked'])
  run('cargo', ['test', '--locked', '--package', 'registry-model'])
}
// One file at a time: each keeps the cores busy, and some watch the process's memory and event loop.
run(process.execPath, [
  '--test',
  '--test-concurrency=1',
  '--test-reporter=spec',
  ...files.map((name) => path.join(folder, name)),
])
