'use strict'
// The NEON kernels' tests under emulation. It needs micromamba, and Debian's qemu-user and gcc-aarch64-linux-gnu.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { installTools, pathWith } = require('../../scripts/conda')
const { root } = require('../support/install')
const { succeed } = require('../support/programs')

const TARGET = 'aarch64-unknown-linux-gnu'
/** The oldest Rust that the project supports, with the standard library for both machines. */
const RUST = ['rust', `rust-std-${TARGET}`, 'rust-std-x86_64-unknown-linux-gnu'].map((name) => `${name}=1.94.0`)

test('the kernels pass their tests on the plainest arm64', async (t) => {
  const env = {
    PATH: pathWith(installTools('arm64', ['--no-deps', ...RUST])),
    CARGO_TARGET_DIR: 'target/arm64',
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER: 'aarch64-linux-gnu-gcc',
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER: 'qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu',
  }
  const parameters = ['test', '--release', '--locked', '--package=breeze-kernels', `--target=${TARGET}`]
  const { stdout } = await succeed('cargo', parameters, { cwd: root, env, timeout: 1_800_000 })
  assert.match(stdout, /winograd_convolution_matches_plain_loops \.\.\. ok/)
  t.diagnostic(/\d+ passed/.exec(stdout)[0])
})
