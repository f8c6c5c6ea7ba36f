'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { nativeMemory } = require('..')
const { modelNames } = require('../lib/tools')
const support = require('./support/engines')
const { watchSlices } = require('./support/slices')

const { DEFAULT_MODEL, ENDLESS_TEXT, assertSameSamples, collect, load, miniature } = support
const ABORTED = { name: 'AbortError', code: 'ABORT_ERR' }

/** Each starts an endless request, and gives what stops it and waits until it has stopped. */
const WAYS = {
  'a signal'(engine) {
    const controller = new AbortController()
    const ended = assert.rejects(engine.synthesize(ENDLESS_TEXT, { signal: controller.signal }), ABORTED)
    return () => (controller.abort(), ended)
  },
  'engine.cancel()'(engine) {
    const ended = assert.rejects(engine.synthesize(ENDLESS_TEXT), ABORTED)
    return () => (engine.cancel(), ended)
  },
}

/** The slice on the pool may end without seeing the abort. One more then frees what the request holds. */
async function assertStopsInOneSlice(slices, stop, moment) {
  const before = slices.all.length
  await stop()
  const further = slices.all.length - before
  assert.ok(further <= 1, `${moment}: ${further} more slices ran`)
  assert.equal(slices.ended.length, slices.all.length, `${moment}: a slice still runs`)
  assert.equal(slices.all.at(-1).state, 'failed', `${moment}: the work was not cut short`)
}

for (const name of [...modelNames(), undefined]) {
  test(`${name ?? 'the default voice'} stops within one slice in every way, and then speaks as before`, async (t) => {
    const slices = watchSlices(t)
    const engine = await load(t, { model: name ? (await miniature(name)).gguf : DEFAULT_MODEL })
    const speak = () => engine.synthesize('Hello there.', { seed: 1 })
    const expected = await speak()
    // The preload may still have slices to run, which are not the request's.
    await slices.idle()
    for (const [way, begin] of Object.entries(WAYS)) {
      for (const count of [0, 1, 2, 5, 9]) {
        const stop = begin(engine)
        if (count > 0) await slices.more(count)
        await assertStopsInOneSlice(slices, stop, `${way} in slice ${count}`)
      }
      assertSameSamples(await speak(), expected)
    }
    for (const count of [1, 2, 5]) {
      const stream = engine.stream(ENDLESS_TEXT)
      // Taking a chunk sets the next one going.
      for (let taken = 0; taken < count; taken++) await stream.next()
      await assertStopsInOneSlice(slices, () => stream.return(), `leaving the loop after chunk ${count}`)
    }
    assertSameSamples(await speak(), expected)
    await engine.dispose()
    support.assertNothingHeld()
  })
}

test('cancelling keeps the caches', async (t) => {
  const engine = await load(t)
  await engine.synthesize('Hello there.')
  const before = nativeMemory()
  const stop = WAYS['engine.cancel()'](engine)
  await watchSlices(t).more(3)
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
  const slices = watchSlices(t)
  // Resampling can deliver a last chunk together with the end of the work.
  const options = { seed: 1, sampleRate: 16_000 }
  const { length } = await collect(engine.stream('Hello there, you.', options))
  assert.ok(length > 1)
  for (let taken = 1; taken < length; taken++) {
    const controller = new AbortController()
    const stream = engine.stream('Hello there, you.', { ...options, signal: controller.signal })
    for (let index = 0; index < taken; index++) await stream.next()
    await slices.idle()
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
  await watchSlices(t).more(3)
  controller.abort()
  await Promise.all(doomed)
  assertSameSamples(await bystander, expected)
  assert.deepEqual([added.length, removed, warnings], [2, added, []])
})

test('a request that waits for text which never comes can be cancelled', async (t) => {
  const engine = await load(t)
  const slices = watchSlices(t)
  const silent = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }
  for (const [stop, error] of [
    [() => engine.cancel(), ABORTED],
    [() => engine.dispose(), { code: 'ERR_DISPOSED' }],
  ]) {
    const ended = assert.rejects(collect(engine.stream(silent)), error)
    await slices.idle()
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
