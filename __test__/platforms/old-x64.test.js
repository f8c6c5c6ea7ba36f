'use strict'
// The packed package on emulated x64 CPUs without AVX2. It needs qemu-user.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, test } = require('node:test')
const { inspect } = require('../..')
const { DEFAULT_MODEL, RUNTIMES, exactMiniatures, runHost } = require('../support/engines')
const { installPacked } = require('../support/install')
const { assertAgrees } = require('../support/samples')

const LEAST_DECIBELS = 50

let cwd, models, expected
const speak = (runtime) => runHost(runtime, 'speak', ['Hi.', ...Object.values(models)], { cwd, timeout: 1_800_000 })

before(async () => {
  cwd = await installPacked()
  models = { ...(await exactMiniatures()), 'the default voice': (await inspect(DEFAULT_MODEL)).path }
  expected = await speak(RUNTIMES.Node)
})

// The first has nothing after SSE3. The second has AVX, and a module of its own only in a portable build.
for (const [cpu, best] of Object.entries({ qemu64: 'x64', 'SandyBridge,check=off': 'sandybridge' })) {
  test(`every model speaks on ${cpu} as it does on this CPU`, async (t) => {
    const { speech, variant } = await speak(['qemu-x86_64', '-cpu', cpu, process.execPath])
    const isShipped = fs.existsSync(path.join(cwd, 'node_modules', 'breeze-tts-linux-x64', `libggml-cpu-${best}.so`))
    assert.equal(variant, isShipped ? best : 'x64')
    for (const [index, name] of Object.keys(models).entries())
      t.diagnostic(`${name}: ${assertAgrees(speech[index], expected.speech[index], LEAST_DECIBELS, name).toFixed()} dB`)
  })
}
