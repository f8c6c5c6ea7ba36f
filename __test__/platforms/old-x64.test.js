'use strict'
// The packed package on emulated x64 CPUs without AVX2. It needs qemu-user.

const assert = require('node:assert/strict')
const { before, test } = require('node:test')
const { inspect } = require('../..')
const { DEFAULT_MODEL, RUNTIMES, exactMiniatures, miniature, runHost } = require('../support/engines')
const { installPacked } = require('../support/install')
const { assertSpeaksAlike } = require('../support/samples')

let cwd
before(async () => (cwd = await installPacked()))

/** Returns the name of the CPU module that ggml chose there. */
async function compareOn(t, cpu, models) {
  const speak = (runtime) => runHost(runtime, 'speak', ['Hi.', ...Object.values(models)], { cwd, timeout: 1_800_000 })
  const [native, emulated] = await Promise.all(
    [RUNTIMES.Node, ['qemu-x86_64', '-cpu', cpu, process.execPath]].map(speak),
  )
  Object.keys(models).forEach((name, index) => assertSpeaksAlike(t, name, emulated.speech[index], native.speech[index]))
  return emulated.variant
}

test('the default voice and every miniature speak with nothing after SSE3', async (t) => {
  const models = { ...(await exactMiniatures()), 'the default voice': (await inspect(DEFAULT_MODEL)).path }
  assert.equal(await compareOn(t, 'qemu64', models), 'x64')
})

test('a CPU with AVX is not taken for one with AVX2', async (t) => {
  const variant = await compareOn(t, 'SandyBridge,check=off', { [DEFAULT_MODEL]: (await miniature()).gguf })
  assert.match(variant, /^(x64|sandybridge)$/)
})
