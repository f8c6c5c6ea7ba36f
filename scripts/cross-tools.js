'use strict'
// The compilers that build for other platforms on Linux x64: conda-forge's Rust, and Zig for C, C++ and linking.

const fs = require('node:fs')
const path = require('node:path')
const { installTools, pathWith } = require('./conda')
const { root, run } = require('./run')

/** The oldest that the project supports. */
const RUST_VERSION = '1.94.0'
/** Those whose standard library comes compiled. A cross build compiles its own, as conda-forge lacks some. */
const RUST_TARGETS = [
  'x86_64-unknown-linux-gnu',
  'aarch64-unknown-linux-gnu',
  'x86_64-pc-windows-msvc',
  'aarch64-apple-darwin',
]
const ZIG_PACKAGES = ['ziglang==0.17.1', 'cargo-zigbuild==0.24.1']

/** @returns {NodeJS.ProcessEnv} In which `cargo` is that Rust's. */
function withRust() {
  const packages = ['rust', 'rust-src', ...RUST_TARGETS.map((target) => `rust-std-${target}`)]
  const prefix = installTools('rust', ['--no-deps', ...packages.map((name) => `${name}=${RUST_VERSION}`)])
  return {
    PATH: pathWith(prefix),
    CARGO_TARGET_DIR: path.join(root, 'target', 'cross'),
  }
}

/** @returns {NodeJS.ProcessEnv} In which there are also `cargo-zigbuild` and `python-zig`. */
function withZig() {
  const programs = path.join(root, 'target', 'tools', 'zig', 'bin')
  if (!fs.existsSync(path.join(programs, 'pip'))) run('python3', ['-m', 'venv', path.dirname(programs)])
  run(path.join(programs, 'pip'), ['install', '--quiet', '--disable-pip-version-check', ...ZIG_PACKAGES])
  const rust = withRust()
  return { ...rust, PATH: programs + path.delimiter + rust.PATH }
}

module.exports = { withRust, withZig }
