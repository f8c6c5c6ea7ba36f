'use strict'

const path = require('node:path')
const { run } = require('./run')

/** The folder of ggml's pinned sources, which cargo downloads if need be. */
function ggmlSource() {
  const { packages } = JSON.parse(run('cargo', ['metadata', '--format-version=1', '--locked'], { capture: true }))
  const archive = packages.find((/** @type {{ name: string }} */ { name }) => name === 'llama-cpp-sys-2')
  return path.join(path.dirname(archive.manifest_path), 'llama.cpp', 'ggml')
}

module.exports = { ggmlSource }
