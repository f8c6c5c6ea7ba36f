'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { beforeEach, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { Engine, limits, nativeMemory } = require('..')
const { addon } = require('../lib/addon')
const support = require('./support/engines')

const { DEFAULT_MODEL, ENDLESS_TEXT, assertNothingHeld, collect, collectGarbageUntil, load, miniature } = support
const DISPOSED = { name: 'BreezeError', code: 'ERR_DISPOSED' }

beforeEach(() => collectGarbageUntil(() => nativeMemory().engines === 0))

test('dispose ends every request, frees everything, and may be repeated', async (t) => {
  const engine = await load(t)
  const paused = engine.stream(ENDLESS_TEXT)
  await paused.next()
  const requests = Array.from({ length: 20 }, () => assert.rejects(engine.synthesize(ENDLESS_TEXT), DISPOSED))
  await sleep(20)
  void engine.dispose()
  await engine[Symbol.asyncDispose]()
  assertNothingHeld()
  await Promise.all(requests)
  await assert.rejects(paused.next(), DISPOSED)
  await assert.rejects(engine.synthesize('Hello.'), DISPOSED)
  await assert.rejects(collect(engine.stream('Hello.')), DISPOSED)
  await assert.rejects(engine.createVoice({ audio: 'clip.wav' }), DISPOSED)
  await assert.rejects(engine.trim(), DISPOSED)
  engine.cancel()
})

const NEEDS_PROC = { skip: process.platform !== 'linux' && 'macOS, Windows and Wine have no /proc' }

test('dispose leaves no thread, descriptor or mapping', NEEDS_PROC, async (t) => {
  const { gguf } = await miniature()
  const count = (name) => fs.readdirSync(`/proc/self/${name}`).length
  const state = () => [count('task'), count('fd'), fs.readFileSync('/proc/self/maps', 'utf8').includes(gguf)]
  const before = state()
  const engine = await load(t, { threads: 2 })
  await engine.synthesize('Hello.')
  state().forEach((value, index) => assert.ok(value > before[index]))
  await engine.dispose()
  // A thread that has been joined is listed for a moment longer.
  await collectGarbageUntil(() => `${state()}` === `${before}`)
})

test('dispose during the preload frees everything', async (t) => {
  for (const delay of [0, 3, 12]) {
    const engine = await load(t, { model: DEFAULT_MODEL })
    if (delay > 0) await sleep(delay)
    await engine.dispose()
    assertNothingHeld()
  }
})

test('a load that is aborted at any moment has freed everything when it rejects', async () => {
  for (let delay = 0, loaded = false; !loaded; delay += 1 + (delay >> 3)) {
    const signal = delay === 0 ? AbortSignal.abort() : AbortSignal.timeout(delay)
    await Engine.load({ device: 'cpu', signal }).then(
      (engine) => ((loaded = true), assert.ok(delay > 0), engine.dispose()),
      (error) => assert.equal(error.name, 'AbortError'),
    )
    assertNothingHeld()
  }
})

test('trim frees all but the weights, and changes no sample', async (t) => {
  const engine = await load(t)
  const weights = nativeMemory().bytes
  const speak = () => engine.synthesize(support.SENTENCE, { seed: 1 })
  const expected = await speak()
  assert.ok(nativeMemory().bytes > weights && nativeMemory().threadCaches > 0)
  await engine.trim()
  assert.deepEqual(nativeMemory(), { engines: 1, threadCaches: 0, bytes: weights })
  const [during] = await Promise.all([speak(), engine.trim(), sleep(5).then(() => engine.trim())])
  support.assertSameSamples(during, expected)
})

test('engines on one file share its weights until the last goes', async (t) => {
  const first = await load(t)
  const { bytes } = nativeMemory()
  const second = await load(t)
  assert.deepEqual(nativeMemory(), { engines: 2, threadCaches: 0, bytes })
  await first.dispose()
  assert.deepEqual(nativeMemory(), { engines: 1, threadCaches: 0, bytes })
  await second.dispose()
  assertNothingHeld()
})

test('native bytes are reported to the garbage collector', async (t) => {
  const calls = support.recordCalls(t, addon(), 'adjustExternalMemory')
  const reported = () => calls.reduce((sum, [bytes]) => sum + bytes, 0)
  const engine = await load(t)
  await engine.synthesize('Hello.')
  assert.ok(reported() > 0)
  assert.equal(reported(), nativeMemory().bytes)
  await engine.dispose()
  assert.equal(reported(), 0)
})

test('a forgotten engine is collected, also in the middle of a stream', async () => {
  const { gguf } = await miniature()
  const { signal } = new AbortController()
  await (async () => {
    await Engine.load({ model: gguf, threads: 1 })
    await (await Engine.load({ model: gguf, threads: 1 })).stream(ENDLESS_TEXT, { signal }).next()
  })()
  await collectGarbageUntil(() => nativeMemory().bytes === 0)
  assertNothingHeld()
  assert.equal(signal.aborted, false)
})

test('an engine that only its request refers to finishes that request', async () => {
  let audio
  const engine = Engine.load({ model: (await miniature()).gguf, threads: 1 })
  const speaking = engine.then((loaded) => loaded.synthesize(support.SENTENCE)).then((result) => (audio = result))
  await Promise.all([speaking, collectGarbageUntil(() => audio)])
  assert.ok(audio.duration > 0)
})

test('streams that were dropped unfinished stop counting as requests', async (t) => {
  const engine = await load(t)
  const streams = Array.from({ length: limits.requests }, () =>
    engine.stream('<break time="10s"/>', { sampleRate: 8000 }),
  )
  await Promise.all(streams.map((stream) => stream.next()))
  await assert.rejects(engine.synthesize(''), { code: 'ERR_LIMIT' })
  streams.length = 0
  await collectGarbageUntil(() => engine.synthesize('').catch(() => false))
})

test('500 utterances of differing lengths level off', async (t) => {
  // With several pool threads, chance decides when each one's cache fills.
  const env = { UV_THREADPOOL_SIZE: '1' }
  const [, settled, , , last] = await support.runHost(support.THIS_RUNTIME, 'utterances', [(await miniature()).gguf], {
    env,
  })
  t.diagnostic(JSON.stringify({ settled, last }))
  assert.ok(last.rss - settled.rss < 5e6)
  assert.ok(last.native < 1.1 * settled.native)
})

test('a stream is collected however it ended', async (t) => {
  const engine = await load(t)
  const endings = [
    (stream) => support.collect(stream),
    (stream) => stream.next().then(() => stream.return()),
    (stream) => stream.next().then(() => engine.cancel()),
    (stream) => stream.next(),
  ]
  const streams = []
  const end = async (ending) => {
    const stream = engine.stream('One. Two. Three.')
    streams.push(new WeakRef(stream))
    await ending(stream)
  }
  for (const ending of endings) await end(ending)
  await support.collectGarbageUntil(async () => {
    const isGone = streams.every((stream) => stream.deref() === undefined)
    // Looking at one keeps it alive until the next turn of the event loop.
    await new Promise((resolve) => setTimeout(resolve, 0))
    return isGone
  })
})
