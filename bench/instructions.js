'use strict'
// node bench/instructions.js: the multiplications for each instruction of the arm64 kernels, counted under emulation, where
// times mean nothing. It needs micromamba, and Debian's qemu-user and gcc-aarch64-linux-gnu.

const { spawn } = require('node:child_process')
const path = require('node:path')
const readline = require('node:readline')

const { TARGET, emulator } = require('../scripts/arm64')
const { withRust } = require('../scripts/cross-tools')
const { run } = require('../scripts/run')

const LEVELS = ['neon', 'dotprod', 'i8mm']
/** The weights, how much the layer may round, and its rows. */
const CASES = {
  'F32, 144 rows': ['f32', 'exact', '144'],
  'Q8_0, 144 rows': ['q8_0', 'fine', '144'],
  'Packed for fastMath, 144 rows': ['f32', 'coarse', '144'],
  'Q8_0, a step of one request': ['q8_0', 'exact', '1'],
  'Q8_0, a step of four': ['q8_0', 'exact', '4'],
  'Q4_K, a step of one': ['q4_k', 'exact', '1'],
  'Q6_K, a step of one': ['q6_k', 'exact', '1'],
}

/**
 * QEMU logs a line for each instruction, and the program prints one of its own.
 * @param {string} level
 * @param {string[]} command
 */
async function count(level, command) {
  const tracing = [...emulator('max'), '-singlestep', '-d', 'exec,nochain', '-D', '/dev/fd/1']
  // A socket, which is what Node gives a child, cannot be opened by that name.
  const child = spawn('bash', ['-o', 'pipefail', '-c', '"$@" | cat', 'bash', ...tracing, ...command], {
    env: { ...process.env, BREEZE_KERNELS: level },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const status = new Promise((resolve) => child.on('close', resolve))
  let [instructions, multiplications] = [0, 0]
  for await (const line of readline.createInterface({ input: child.stdout })) {
    if (line.startsWith('Trace')) instructions++
    else if (/^\d+$/.test(line)) multiplications = Number(line)
  }
  if (await status) throw new Error(`${command.join(' ')} failed under QEMU`)
  return { instructions, multiplications }
}

async function main() {
  /** @type {NodeJS.ProcessEnv} */
  const env = { ...withRust(), CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER: 'aarch64-linux-gnu-gcc' }
  run('cargo', ['build', '--release', '--package=breeze-kernels', '--example=product', `--target=${TARGET}`], { env })
  const program = path.join(String(env.CARGO_TARGET_DIR), TARGET, 'release', 'examples', 'product')
  console.log(`| Product | ${LEVELS.join(' | ')} |`)
  for (const [name, parameters] of Object.entries(CASES)) {
    const cells = []
    for (const level of LEVELS) {
      const [idle, once] = await Promise.all(['0', '1'].map((times) => count(level, [program, ...parameters, times])))
      const rate = once.multiplications / (once.instructions - idle.instructions)
      cells.push(once.multiplications ? rate.toFixed(1) : 'ggml')
    }
    console.log(`| ${name} | ${cells.join(' | ')} |`)
  }
}

main().catch((error) => {
  console.error(error.message)
  process.exitCode = 1
})
