'use strict'
// Memory modes, budgets and plans. Peak memory is measured in bench/memory.js.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { Engine, convert, nativeMemory, quantize } = require('..')
const { modelNames } = require('../lib/tools')
const support = require('./support/engines')
const { CLI, succeed } = require('./support/programs')

const { assertNothingHeld, assertSameSamples, load, miniature, namedBudget, scratch, smallestBudget } = support
const MODES = ['standard', 'low_cpu_ram', 'low_gpu_vram', 'all_on']
const TEXT = 'Hello there. This is a second, longer sentence.'
const ON_CPU = { device: 'cpu', threads: 1 }

const pagedBytes = (plan) => plan.shards.reduce((sum, shard) => sum + (shard.resident ? 0 : shard.bytes), 0)

/** Seeded values from 0 to 1. */
function* draws(state) {
  for (;;) yield (state = (state * 48271) % 2147483647) / 2147483647
}

for (const name of modelNames()) {
  test(`${name} gives the same samples in every mode and under any budget`, async (t) => {
    const { gguf: model } = await miniature(name)
    const expected = await (await load(t, { model })).synthesize(TEXT, { seed: 7 })
    const least = await smallestBudget(model)
    const most = (await Engine.plan({ ...ON_CPU, model })).peakHostBytes
    const [random, amountsPaged] = [draws(12345), new Set()]
    const budgets = Array.from({ length: 8 }, () => least + random.next().value * Math.max(0, most - least))
    const cases = [
      ...MODES.map((memoryMode) => ({ memoryMode })),
      ...[least, ...budgets].map((host, index) => ({ memoryMode: MODES[index % 4], memoryBudget: { host } })),
    ]
    for (const options of cases) {
      const plan = await Engine.plan({ ...ON_CPU, model, ...options })
      assert.ok(plan.peakHostBytes <= (options.memoryBudget?.host ?? Infinity))
      amountsPaged.add(pagedBytes(plan))
      const engine = await load(t, { model, ...options })
      assertSameSamples(await engine.synthesize(TEXT, { seed: 7 }), expected)
      await engine.dispose()
    }
    assert.ok(amountsPaged.size > 1, 'no case paged anything')
  })
}

test('a plan names its shards, holds nothing, and grows with the workload', async () => {
  const plan = await Engine.plan({ ...ON_CPU, memoryMode: 'LOW_CPU_RAM' })
  assertNothingHeld()
  assert.equal(plan.mode, 'low_cpu_ram')
  assert.equal(plan.peakGpuBytes, 0)
  assert.deepEqual(plan.budget, { host: null, gpu: null })
  assert.deepEqual((await Engine.plan({ ...ON_CPU, memoryBudget: '1GiB' })).budget, { host: 2 ** 30, gpu: null })
  assert.deepEqual(Object.keys(plan.shards[0]).sort(), ['bytes', 'device', 'name', 'resident'])
  const standard = await Engine.plan(ON_CPU)
  assert.equal(pagedBytes(standard), 0)
  assert.ok(plan.peakHostBytes < standard.peakHostBytes)
  assert.ok((await Engine.plan({ ...ON_CPU, concurrency: 4 })).peakHostBytes > standard.peakHostBytes)
})

test('a plan for a smaller or a busier workload pages what an engine would', async () => {
  const { gguf: model } = await miniature('breeze')
  const options = { ...ON_CPU, model, memoryBudget: await smallestBudget(model) }
  const loaded = await Engine.plan(options)
  const short = await Engine.plan({ ...options, maxFrames: 1 })
  assert.ok(short.peakHostBytes < loaded.peakHostBytes)
  assert.equal(pagedBytes(short), pagedBytes(loaded))
  const busy = await Engine.plan({ ...options, concurrency: 1000 })
  assert.ok(busy.peakHostBytes <= options.memoryBudget)
  assert.equal(pagedBytes(busy), pagedBytes(loaded))
})

test('the default model runs in half its standard peak, and holds no more than that', async (t) => {
  const budget = Math.floor((await Engine.plan(ON_CPU)).peakHostBytes / 2)
  const engine = await load(t, { model: 'piper', memoryBudget: budget })
  const chunks = []
  for await (const chunk of engine.stream(TEXT, { seed: 1 })) {
    chunks.push(chunk)
    assert.ok(nativeMemory().bytes < budget)
  }
  assertSameSamples(chunks, await (await load(t, { model: 'piper' })).synthesize(TEXT, { seed: 1 }))
})

test('a request that is larger than planned pages more weights, or says what it needs', async (t) => {
  const { peakHostBytes } = await Engine.plan(ON_CPU)
  const longest = ['ə'.repeat(1000), { phonemes: true, temperature: 0, speed: 10 }]
  const expected = await (await load(t, { model: 'piper' })).synthesize(...longest)
  const tight = await load(t, { model: 'piper', memoryBudget: peakHostBytes })
  await tight.synthesize(TEXT)
  assertSameSamples(await tight.synthesize(...longest), expected)

  // Kokoro's vocoder holds a whole piece, and this one is several times as long as any that it plans for.
  const { gguf: model } = await miniature('kokoro')
  const smallest = await smallestBudget(model)
  const least = await load(t, { model, memoryBudget: smallest })
  assert.ok((await namedBudget(least.synthesize('ə'.repeat(510), { phonemes: true, speed: 0.5 }))) > smallest)
  assert.ok((await least.synthesize('Still here.')).duration > 0)
})

test('the smallest budget that an error names holds for any seed and length', async (t) => {
  const engine = await load(t, { model: 'piper', memoryBudget: await smallestBudget('piper') })
  const words = support.SENTENCE.replace('.', '').repeat(9).split(' ')
  // Where a piece ends decides the size of its last windows.
  for (let seed = 0; seed < 60; seed++) {
    const text = words.slice(0, seed % 20 === 0 ? undefined : 4 + (seed % 16)).join(' ')
    assert.ok((await engine.synthesize(text, { seed })).duration > 0)
  }
  assert.ok((await engine.synthesize('FBI USA BBC CNN IBM WWW '.repeat(16), { speed: 4 })).duration > 0)
})

test('without sharding, a model fits whole or not at all', async () => {
  const { peakHostBytes } = await Engine.plan(ON_CPU)
  const whole = await Engine.plan({ ...ON_CPU, sharding: false, memoryBudget: peakHostBytes })
  assert.equal(pagedBytes(whole), 0)
  const tooLittle = { ...ON_CPU, sharding: false, memoryBudget: peakHostBytes - 1 }
  await assert.rejects(Engine.load(tooLittle), { code: 'ERR_MEMORY_BUDGET', message: /Without sharding/ })
  assertNothingHeld()
})

test('amounts are bytes or sizes, and anything else is refused', async () => {
  const { gguf: model } = await miniature()
  for (const [memoryBudget, megabytes] of [
    ['0.002GB', 2],
    ['2 mib', 3],
    [{ host: '3000k' }, 3],
    ['gpu=9GB, host=4MB', 4],
  ]) {
    const message = new RegExp(`the budget is ${megabytes} MB`)
    await assert.rejects(Engine.plan({ ...ON_CPU, model, memoryBudget }), { code: 'ERR_MEMORY_BUDGET', message })
  }
  const refused = [0, -1, NaN, 'lots', '1PB', 'GB', '-1GB', 'ram=1GB', { ram: 1 }, { host: true }, []]
  for (const options of [...refused.map((memoryBudget) => ({ memoryBudget })), { memoryMode: 'tiny' }]) {
    await assert.rejects(Engine.load({ model, ...options }), { code: 'ERR_INVALID_OPTION' })
  }
})

test('the environment sets defaults that flags override', async () => {
  const env = { BREEZE_MEMORY_MODE: 'All_On', BREEZE_MEMORY_BUDGET: '70MB' }
  const command = [CLI, 'plan', 'piper', '--json', '--threads', '1']
  const plan = async (...flags) => JSON.parse((await succeed(process.execPath, [...command, ...flags], { env })).stdout)
  const byDefault = await plan()
  assert.equal(byDefault.mode, 'all_on')
  assert.ok(byDefault.peakHostBytes <= 70e6)
  const overridden = await plan('--memory-mode', 'standard', '--memory-budget', '1GB')
  assert.deepEqual([overridden.mode, pagedBytes(overridden)], ['standard', 0])
})

test('converting and quantizing refuse a budget that they would break, and work in the one that they name', async () => {
  const { checkpoint, gguf } = await miniature()
  const tools = [convert.bind(null, checkpoint), quantize.bind(null, gguf)]
  for (const [index, tool] of tools.entries()) {
    const output = path.join(scratch, `budgeted-${index}.gguf`)
    const memoryBudget = await namedBudget(tool(output, { memoryBudget: '1MB' }))
    assert.equal(fs.existsSync(output), false)
    await tool(output, { memoryBudget })
    assert.ok(fs.statSync(output).size > 0)
  }
})
