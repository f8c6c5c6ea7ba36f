'use strict'
// The NEON kernels' tests under emulation. It needs micromamba, and Debian's qemu-user and gcc-aarch64-linux-gnu.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { withRust } = require('../../scripts/cross-tools')
const { TARGET, emulator } = require('../../scripts/arm64')
const { root } = require('../support/install')
const { succeed } = require('../support/programs')

const CPUS = { 'cortex-a53': 'the plainest arm64', max: 'an arm64 with dot products and i8mm' }

for (const [cpu, description] of Object.entries(CPUS)) {
  test(`the kernels pass their tests on ${description}`, async (t) => {
    const env = {
      ...withRust(),
      CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER: 'aarch64-linux-gnu-gcc',
      CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER: emulator(cpu).join(' '),
    }
    const parameters = ['test', '--release', '--locked', '--package=breeze-kernels', `--target=${TARGET}`]
    const { stdout } = await succeed('cargo', parameters, { cwd: root, env, timeout: 1_800_000 })
    assert.match(stdout, /winograd_convolution_matches_plain_loops \.\.\. ok/)
    t.diagnostic(/\d+ passed/.exec(stdout)[0])
  })
}
