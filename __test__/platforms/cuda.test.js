'use strict'
// The cycle harness on CUDA. It needs the CUDA module, and a GPU that nothing else uses.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { modelNames } = require('../../lib/tools')
const { miniature } = require('../support/engines')
const { CLI, succeed } = require('../support/programs')

/** The driver keeps the code of each kernel that has run. */
const MOST_CODE_BYTES = 25e6

async function keptOnGpu(t, name) {
  const flags = ['--device', 'CUDA0', '--cycles', '100', '--json']
  const parameters = [CLI, 'cycles', (await miniature(name)).gguf, ...flags]
  const { rss, gpu } = JSON.parse((await succeed(process.execPath, parameters, { timeout: 900_000 })).stdout)
  t.diagnostic(JSON.stringify({ rssDrift: rss.drift, ...gpu }))
  assert.ok(gpu.firstSynthesis > gpu.afterLast, 'the model itself must show')
  return gpu.afterLast - gpu.baseline
}

for (const name of modelNames()) {
  test(`100 cycles of the miniature of ${name} leave only code on the GPU`, async (t) => {
    assert.ok((await keptOnGpu(t, name)) < MOST_CODE_BYTES)
  })
}
