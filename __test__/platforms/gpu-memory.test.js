'use strict'
// Modes and budgets on a GPU, with every family's miniature. With only the Vulkan module, Mesa's driver stands in.

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { Engine } = require('../..')
const { modelNames } = require('../../lib/tools')
const { assertNothingHeld, assertSameSamples, load, miniature } = require('../support/engines')
const { assertAgrees } = require('../support/samples')
const { useSoftwareVulkanIfOnlyModule } = require('../support/software-vulkan')

useSoftwareVulkanIfOnlyModule()

const ON_GPU = { device: 'gpu', threads: 1 }
const LEAST_DECIBELS = 40

const isOnCpu = ({ device }) => device === 'CPU'
const bytesOf = (shards) => shards.reduce((sum, { bytes }) => sum + bytes, 0)

for (const name of modelNames()) {
  describe(name, () => {
    async function speak(t, options) {
      const engine = await load(t, { ...ON_GPU, model: (await miniature(name)).gguf, ...options })
      const maxFrames = engine.info.options.includes('maxFrames') ? 3 : undefined
      const audio = await engine.synthesize('Hello there.', { temperature: 0, maxFrames })
      await engine.dispose()
      assertNothingHeld()
      return audio
    }
    const plan = async (options) => Engine.plan({ ...ON_GPU, model: (await miniature(name)).gguf, ...options })
    let standard

    test('gives the same samples when its weights wait on the host or in the file', async (t) => {
      standard = await speak(t)
      for (const memoryMode of ['low_gpu_vram', 'all_on']) {
        assert.ok((await plan({ memoryMode })).shards.some((shard) => !shard.resident && !isOnCpu(shard)))
        assertSameSamples(await speak(t, { memoryMode }), standard)
      }
    })

    test('hands stages to the CPU when the GPU has too little room', async (t) => {
      const whole = await plan()
      const weights = bytesOf(whole.shards.filter((shard) => shard.resident && !isOnCpu(shard)))
      const memoryBudget = { gpu: whole.peakGpuBytes - weights }
      const { peakGpuBytes, shards } = await plan({ memoryBudget })
      assert.ok(peakGpuBytes <= memoryBudget.gpu)
      assert.ok(bytesOf(shards.filter(isOnCpu)) > bytesOf(whole.shards.filter(isOnCpu)))
      assert.ok(!shards.every(isOnCpu))
      t.diagnostic([...new Set(shards.filter(isOnCpu).map((shard) => shard.name))].join(', '))
      assertAgrees((await speak(t, { memoryBudget })).samples, standard.samples, LEAST_DECIBELS)
    })
  })
}
