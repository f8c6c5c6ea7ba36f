'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { modelNames } = require('../lib/tools')
const support = require('./support/engines')
const { succeed } = require('./support/programs')
const { watchSlices } = require('./support/slices')

const { DEFAULT_MODEL, ENDLESS_TEXT, SENTENCE, assertSameSamples, collect, load, miniature } = support

for (const name of modelNames()) {
  test(`concurrent calls to ${name} give the samples of serial ones`, async (t) => {
    const { checkpoint } = await miniature(name)
    for (const [threads, quantization] of [[1], [2, 'f32'], [3, 'f16'], [2, 'q8_0']]) {
      const engine = await load(t, { model: checkpoint, cacheDir: support.scratch, threads, quantization })
      const calls = Array.from(
        { length: 10 },
        (_, seed) => () => engine.synthesize('Hi you. '.repeat(1 + (seed % 3)), { seed }),
      )
      const together = await Promise.all(calls.map((call) => call()))
      for (const [index, call] of calls.entries()) assertSameSamples(together[index], await call())
    }
  })
}

/** Reads endless streams until each has given `least` chunks, and returns how many each gave. */
async function race(engines, least) {
  const counts = engines.map(() => 0)
  const read = async (engine, index) => {
    const stream = engine.stream(ENDLESS_TEXT, { seed: 1 })
    while (Math.min(...counts) < least && !(await stream.next()).done) counts[index]++
    await stream.return()
  }
  await Promise.all(engines.map(read))
  return counts
}

/** An engine that has nothing left to load, and the record of its slices from then on. */
async function warmEngine(t, options) {
  const slices = watchSlices(t)
  const engine = await load(t, options)
  await engine.synthesize(SENTENCE)
  await slices.idle()
  slices.all.length = 0
  return { engine, slices }
}

test('streams on one engine keep level with each other', async (t) => {
  const engine = await load(t)
  const counts = await race([engine, engine, engine, engine], 30)
  assert.ok(Math.max(...counts) <= 36, `${counts}`)
})

test('engines that each want every core all go on', async (t) => {
  const options = { threads: require('node:os').availableParallelism() }
  const counts = await race([await load(t, options), await load(t, options), await load(t, options)], 30)
  assert.ok(Math.max(...counts) <= 90, `${counts}`)
})

test('several engines give the same samples whatever their threads, and outlive each other', async (t) => {
  const engines = await Promise.all([1, 2, 1].map((threads) => load(t, { threads })))
  const speak = (engine) => engine.synthesize(SENTENCE, { seed: 1 })
  const [expected, ...others] = await Promise.all(engines.map(speak))
  for (const audio of others) assertSameSamples(audio, expected)
  const [survivor] = await Promise.all([speak(engines[0]), engines[1].dispose(), engines[2].trim()])
  assertSameSamples(survivor, expected)
})

for (const [options, lanes] of [
  [{ threads: 1 }, 1],
  [{ threads: 2 }, 2],
  [{ threads: 5 }, 2],
  [{ threads: 2, memoryBudget: '1GB' }, 1],
]) {
  test(`with ${JSON.stringify(options)}, requests run ${lanes} at a time, with the samples that they have alone`, async (t) => {
    const { engine, slices } = await warmEngine(t, { model: DEFAULT_MODEL, ...options })
    const calls = [SENTENCE.repeat(2), `Well. ${SENTENCE}`, SENTENCE].map(
      (text) => () => engine.synthesize(text, { seed: 1 }),
    )
    slices.mostAtOnce = 0
    const together = await Promise.all(calls.map((call) => call()))
    assert.equal(slices.mostAtOnce, lanes)
    for (const [index, call] of calls.entries()) assertSameSamples(together[index], await call())
  })
}

async function behindRequests(poolSize) {
  const env = { UV_THREADPOOL_SIZE: poolSize }
  return support.runHost(support.THIS_RUNTIME, 'busy-pool', [(await miniature()).gguf], { env })
}

test('fs waits for one slice at most behind 100 requests, on a pool of 1', async () => {
  assert.deepEqual(await behindRequests('1'), { longestWait: 1, mostAtOnce: 1, unfinished: 100 })
})

test('100 requests leave three threads of a pool of 4 free', async () => {
  const { mostAtOnce, unfinished } = await behindRequests('4')
  assert.deepEqual({ mostAtOnce, unfinished }, { mostAtOnce: 1, unfinished: 100 })
})

const NEEDS_PIPES = { skip: process.platform === 'win32' && 'Windows and Wine have no mkfifo' }

test('loading and speaking do no work on the JavaScript thread', NEEDS_PIPES, async () => {
  const pipe = path.join(support.scratch, 'pipe')
  await succeed('mkfifo', [pipe])
  const env = { UV_THREADPOOL_SIZE: '1' }
  const result = await support.runHost(support.THIS_RUNTIME, 'blocked-pool', [(await miniature()).gguf, pipe], { env })
  const onPoolAlone = { whileBlocked: { bytes: 0, slices: 0 }, takesMemory: true }
  assert.deepEqual(result, { loading: onPoolAlone, speaking: onPoolAlone })
})

test('the event loop turns between slices while the default voice loads, speaks and goes', async (t) => {
  const slices = watchSlices(t)
  const engine = await load(t, { model: DEFAULT_MODEL })
  await engine.synthesize(SENTENCE.repeat(2))
  await engine.dispose()
  const turns = slices.all.map(({ loopTurn }) => loopTurn)
  assert.ok(turns.length > 3)
  assert.equal(new Set(turns).size, turns.length)
})

test('a slice ends at each chunk, and inside a long graph', async (t) => {
  const { engine, slices } = await warmEngine(t, { model: DEFAULT_MODEL })
  // One piece of about 20 s, whose graphs are many slices long on any one core. A busy machine only cuts them finer.
  await collect(engine.stream('ðə kwˈɪk bɹˈaʊn fˈɑks '.repeat(15), { phonemes: true, seed: 1 }))
  assert.equal(Math.max(...slices.all.map(({ chunks }) => chunks)), 1)
  assert.ok(slices.all.some(({ state }) => state === 'midGraph'))
})
