'use strict'

const assert = require('node:assert/strict')
const { monitorEventLoopDelay } = require('node:perf_hooks')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { Engine, inspect } = require('..')
const { modelNames } = require('../lib/tools')
const support = require('./support/engines')

const { DEFAULT_MODEL, ENDLESS_TEXT, SENTENCE, assertBestUnder, assertSameSamples, collect, load, miniature } = support

for (const name of modelNames()) {
  test(`concurrent calls to ${name} give the samples of serial ones`, async (t) => {
    const engine = await load(t, { model: (await miniature(name)).gguf })
    const calls = Array.from(
      { length: 10 },
      (_, seed) => () => engine.synthesize('Hi you. '.repeat(1 + (seed % 3)), { seed }),
    )
    const together = await Promise.all(calls.map((call) => call()))
    for (const [index, call] of calls.entries()) assertSameSamples(together[index], await call())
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

test('streams on one engine advance evenly', async (t) => {
  const engine = await load(t)
  const counts = await race([engine, engine, engine, engine], 30)
  assert.ok(Math.max(...counts) <= 45, `${counts}`)
})

test('engines that each want every core take turns', async (t) => {
  const options = { threads: require('node:os').availableParallelism() }
  const counts = await race([await load(t, options), await load(t, options), await load(t, options)], 30)
  assert.ok(Math.max(...counts) <= 90, `${counts}`)
})

test('a short request is not kept waiting by long ones', async (t) => {
  const engine = await load(t)
  const long = Promise.allSettled([engine.synthesize(ENDLESS_TEXT), engine.synthesize(ENDLESS_TEXT)])
  await engine.synthesize('Hello.')
  engine.cancel()
  assert.deepEqual(
    (await long).map(({ status }) => status),
    ['rejected', 'rejected'],
  )
})

test('streams that nobody reads, or that wait for text, keep no request from starting', async (t) => {
  const engine = await load(t)
  let release
  const text = new Promise((resolve) => (release = resolve))
  const late = async function* () {
    yield 'First. And'
    yield await text
  }
  const waiting = Array.from({ length: 10 }, () => collect(engine.stream(late())))
  const unread = Array.from({ length: 10 }, () => engine.stream(ENDLESS_TEXT))
  await Promise.all(unread.map((stream) => stream.next()))
  assert.ok((await engine.synthesize('Hello.')).duration > 0)
  release(' last.')
  for (const chunks of await Promise.all(waiting))
    assert.equal(chunks.map(({ text }) => text).join(''), 'First. And last.')
})

test('several engines give the same samples whatever their threads, and outlive each other', async (t) => {
  const engines = await Promise.all([1, 2, 1].map((threads) => load(t, { threads })))
  const speak = (engine) => engine.synthesize(SENTENCE, { seed: 1 })
  const [expected, ...others] = await Promise.all(engines.map(speak))
  for (const audio of others) assertSameSamples(audio, expected)
  const [survivor] = await Promise.all([speak(engines[0]), engines[1].dispose(), engines[2].trim()])
  assertSameSamples(survivor, expected)
})

for (const size of ['1', '4']) {
  test(`fs waits for one slice at most behind 100 requests, on a pool of ${size}`, async (t) => {
    const { gguf } = await miniature()
    await assertBestUnder(t, 50, async () => {
      const { median, unfinished } = await support.runHost(support.THIS_RUNTIME, 'busy-pool', [gguf], {
        env: { UV_THREADPOOL_SIZE: size },
      })
      assert.equal(unfinished, 100)
      return median
    })
  })
}

test('the event loop never stalls for 20 ms while the default model loads, speaks and goes', async (t) => {
  await inspect(DEFAULT_MODEL)
  await assertBestUnder(t, 20, async () => {
    const delays = monitorEventLoopDelay({ resolution: 1 })
    delays.enable()
    await sleep(5)
    const engine = await Engine.load({ device: 'cpu', threads: 1 })
    await engine.synthesize(SENTENCE.repeat(2))
    await engine.dispose()
    await sleep(5)
    delays.disable()
    return delays.max / 1e6
  })
})
