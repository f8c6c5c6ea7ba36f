'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { nativeMemory } = require('..')
const { modelNames } = require('../lib/tools')
const support = require('./support/engines')

const { DEFAULT_MODEL, ENDLESS_TEXT, assertBestUnder, assertSameSamples, collect, load, miniature, timeOf } = support
const ABORTED = { name: 'AbortError', code: 'ABORT_ERR' }

/** Each lets an endless request run for `delay` milliseconds, and gives what stops it and waits until it has stopped. */
const WAYS = {
  async 'a signal'(engine, delay) {
    const controller = new AbortController()
    const ended = assert.rejects(engine.synthesize(ENDLESS_TEXT, { signal: controller.signal }), ABORTED)
    if (delay > 0) await sleep(delay)
    return () => (controller.abort(), ended)
  },
  async 'engine.cancel()'(engine, delay) {
    const ended = assert.rejects(engine.synthesize(ENDLESS_TEXT), ABORTED)
    if (delay > 0) await sleep(delay)
    return () => (engine.cancel(), ended)
  },
  async 'leaving the loop'(engine, delay) {
    const [stream, until] = [engine.stream(ENDLESS_TEXT), Date.now() + delay]
    // Taking a chunk sets the next one going.
    do await stream.next()
    while (Date.now() < until)
    await sleep(1)
    return async () => assert.equal((await stream.return()).done, true)
  },
}

for (const name of modelNames()) {
  test(`${name} speaks as before after being cancelled in every way, at several moments`, async (t) => {
    const engine = await load(t, { model: (await miniature(name)).gguf })
    const speak = () => engine.synthesize('Hello there.', { seed: 1 })
    const expected = await speak()
    for (const begin of Object.values(WAYS)) {
      for (const delay of [0, 7, 40]) {
        const stop = await begin(engine, delay)
        await stop()
      }
      assertSameSamples(await speak(), expected)
    }
    await engine.dispose()
    support.assertNothingHeld()
  })
}

for (const [way, begin] of Object.entries(WAYS)) {
  test(`${way} stops the default model within 100 ms`, async (t) => {
    const engine = await load(t, { model: DEFAULT_MODEL })
    await assertBestUnder(t, 100, async () => {
      const times = []
      for (const delay of [3, 17, 41, 89]) {
        const stop = await begin(engine, delay)
        times.push(await timeOf(stop))
      }
      return Math.max(...times)
    })
  })
}

test('cancelling keeps the caches', async (t) => {
  const engine = await load(t)
  await engine.synthesize('Hello there.')
  const before = nativeMemory()
  const stop = await WAYS['engine.cancel()'](engine, 20)
  await stop()
  assert.ok(before.threadCaches > 0 && nativeMemory().bytes >= before.bytes)
})

test("a signal that has fired refuses the request, with the signal's reason as the cause", async (t) => {
  const engine = await load(t)
  const [cause, text] = [new Error('enough'), 'Hello.']
  const signal = AbortSignal.abort(cause)
  await assert.rejects(engine.synthesize(text, { signal }), { ...ABORTED, cause })
  await assert.rejects(collect(engine.stream(text, { signal })), { ...ABORTED, cause })
  await assert.rejects(engine.createVoice({ audio: new Float32Array(16_000), signal }), { ...ABORTED, cause })
})

test('no chunk follows an abort, not even one that was made ahead', async (t) => {
  const engine = await load(t)
  // Resampling can deliver a last chunk together with the end of the work.
  const options = { seed: 1, sampleRate: 16_000 }
  const { length } = await collect(engine.stream('Hello there, you.', options))
  assert.ok(length > 1)
  for (let taken = 1; taken < length; taken++) {
    const controller = new AbortController()
    const stream = engine.stream('Hello there, you.', { ...options, signal: controller.signal })
    for (let index = 0; index < taken; index++) await stream.next()
    await sleep(100)
    controller.abort()
    await assert.rejects(stream.next(), ABORTED)
  }
})

test('a signal stops its own requests only, however many share it, and is let go of', async (t) => {
  const engine = await load(t)
  const warnings = []
  process.on('warning', (warning) => warnings.push(warning))
  const controller = new AbortController()
  const { signal } = controller
  const [added, removed] = ['addEventListener', 'removeEventListener'].map((name) =>
    support.recordCalls(t, signal, name),
  )
  const expected = await engine.synthesize('Hello.', { seed: 1, signal })
  assert.deepEqual([added.length, removed], [1, added])

  const doomed = Array.from({ length: 50 }, () => assert.rejects(engine.synthesize(ENDLESS_TEXT, { signal }), ABORTED))
  const bystander = engine.synthesize('Hello.', { seed: 1 })
  await sleep(20)
  controller.abort()
  await Promise.all(doomed)
  assertSameSamples(await bystander, expected)
  assert.deepEqual([added.length, removed, warnings], [2, added, []])
})

test('a request that waits for text which never comes can be cancelled', async (t) => {
  const engine = await load(t)
  const silent = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }
  for (const [stop, error] of [
    [() => engine.cancel(), ABORTED],
    [() => engine.dispose(), { code: 'ERR_DISPOSED' }],
  ]) {
    const ended = assert.rejects(collect(engine.stream(silent)), error)
    await sleep(10)
    await stop()
    await ended
  }
})

test('every promise settles in a storm of requests, aborts, cancels and trims', async (t) => {
  const engine = await load(t)
  const text = 'One. Two, three.'
  const expected = await engine.synthesize(text, { seed: 1 })
  const outcomes = []
  const expect = (promise) => outcomes.push(promise.catch((error) => assert.match(error.code, /ABORT_ERR|DISPOSED/)))
  for (let step = 0; step < 300; step++) {
    const options = { seed: 1, signal: step % 3 === 0 ? AbortSignal.timeout(step % 29) : undefined }
    const request = step % 2 ? engine.synthesize(text, options) : collect(engine.stream(text.split(''), options))
    expect(request.then((audio) => assertSameSamples(audio, expected)))
    if (step % 31 === 0) expect(engine.trim())
    if (step % 70 === 0) engine.cancel()
    if (step % 25 === 1) await outcomes.at(-1)
    await sleep(step % 3)
  }
  await Promise.all([engine.dispose(), ...outcomes])
  support.assertNothingHeld()
})
