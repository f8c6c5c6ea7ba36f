'use strict'
// One engine with more requests than it has places: nobody blocks the others, and what waits holds little.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { limits, nativeMemory } = require('..')
const support = require('./support/engines')
const { watchSlices } = require('./support/slices')

const { ENDLESS_TEXT, SENTENCE, assertSameSamples, collect, load, miniature, smallestBudget } = support
const ABORTED = { code: 'ABORT_ERR' }

async function loadInSmallestBudget(t, name) {
  const { gguf: model } = await miniature(name)
  return load(t, { model, memoryBudget: await smallestBudget(model) })
}

const KINDS = { 'no budget': (t) => load(t), 'its smallest budget': (t) => loadInSmallestBudget(t) }

for (const [kind, open] of Object.entries(KINDS)) {
  test(`with ${kind}, a short request is served before 50 long ones have had a turn each`, async (t) => {
    const [slices, engine] = [watchSlices(t), await open(t)]
    const long = Promise.allSettled(Array.from({ length: 50 }, () => engine.synthesize(ENDLESS_TEXT)))
    await slices.until(() => new Set(slices.all.filter(({ chunks }) => chunks).map(({ task }) => task)).size === 50)
    const [others, before] = [new Set(slices.all.map(({ task }) => task)), slices.all.length]
    await engine.synthesize('Hello.')
    const served = slices.all.slice(before).filter(({ task, chunks }) => chunks > 0 && others.has(task))
    engine.cancel()
    assert.ok(new Set(served.map(({ task }) => task)).size <= 8, `${served.length} chunks of others came first`)
    assert.ok((await long).every(({ status }) => status === 'rejected'))
  })

  test(`with ${kind}, twelve looping clients are all served as they go`, async (t) => {
    const [engine, counts] = [await open(t), Array(12).fill(0)]
    const loop = async (_, client) => {
      while (Math.max(...counts) < 20) (await engine.synthesize('Hello. You there.', { seed: 1 }), counts[client]++)
    }
    await Promise.all(counts.map(loop))
    assert.ok(Math.min(...counts) >= 17, `${counts}`)
  })

  test(`with ${kind}, streams that wait for a reader or for text keep no request from ending`, async (t) => {
    const engine = await open(t)
    let release
    const text = new Promise((resolve) => (release = resolve))
    const late = async function* () {
      yield 'First. And'
      yield await text
    }
    const waiting = Array.from({ length: 10 }, () => collect(engine.stream(late())))
    const stalled = Array.from({ length: 10 }, () => engine.stream(SENTENCE.repeat(3), { seed: 1 }))
    const firsts = await Promise.all(stalled.map((stream) => stream.next()))
    const expected = await engine.synthesize(SENTENCE.repeat(3), { seed: 1 })
    release(' last.')
    for (const chunks of await Promise.all(waiting))
      assert.equal(chunks.map(({ text }) => text).join(''), 'First. And last.')
    for (const [index, stream] of stalled.entries())
      assertSameSamples([firsts[index].value, ...(await collect(stream))], expected)
  })
}

test('200 slow readers keep few states alive, and each gets the samples that it would alone', async (t) => {
  const [slices, engine] = [watchSlices(t), await load(t, { model: (await miniature('breeze')).gguf })]
  const voice = await engine.createVoice({ audio: support.madeUpClip(), text: 'Hi.' })
  const speech = ['One. Two.', { seed: 1, maxFrames: 6, voice }]
  const expected = await engine.synthesize(...speech)
  const stall = async (count) => {
    const streams = Array.from({ length: count }, () => engine.stream(...speech))
    const firsts = await Promise.all(streams.map((stream) => stream.next()))
    await slices.idle()
    return { streams, firsts, bytes: nativeMemory().bytes }
  }
  const [few, many] = [await stall(20), await stall(180)]
  assert.equal(slices.mostPlacesTaken, 8)
  assert.ok(many.bytes < 1.1 * few.bytes, `${few.bytes} bytes for 20 readers, and ${many.bytes} for 200`)
  for (const index of [0, 100, 179])
    assertSameSamples([many.firsts[index].value, ...(await collect(many.streams[index]))], expected)
})

test('only unfinished requests count towards the limit, and not streams that are aborted or unread', async (t) => {
  const [engine, controller] = [await load(t), new AbortController()]
  const silent = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }
  const unread = Array.from({ length: limits.requests + 1 }, () => engine.stream('Hi.'))
  const stalled = engine.stream(ENDLESS_TEXT, { signal: controller.signal })
  await stalled.next()
  const wait = () => assert.rejects(engine.stream(silent).next(), ABORTED)
  const waiting = Array.from({ length: limits.requests - 1 }, wait)
  await assert.rejects(engine.synthesize('Hi.'), { code: 'ERR_LIMIT' })
  await assert.rejects(unread[0].next(), { code: 'ERR_LIMIT' })
  controller.abort()
  assert.ok((await collect(unread[1])).length > 0)
  engine.cancel()
  await Promise.all([...waiting, assert.rejects(stalled.next(), ABORTED), assert.rejects(unread[2].next(), ABORTED)])
})

test('a queued request gives the addon its text only as it is needed', async (t) => {
  const engine = await load(t)
  const pushes = support.recordCalls(t, require('../lib/addon').addon().NativeTask.prototype, 'pushText')
  const stream = engine.stream(ENDLESS_TEXT)
  await stream.next()
  await stream.return()
  assert.ok(pushes.reduce((sum, [text]) => sum + text.length, 0) <= 2048)
})

test('under a budget, equal pronunciations are held once, and too many different ones are refused', async (t) => {
  const engine = await loadInSmallestBudget(t)
  const table = (word) => Object.fromEntries(Array.from({ length: 2500 }, (_, index) => [`${word}${index}`, 'hello']))
  // A stream runs only once it is read, so none can end, and free its room, before the last has asked for some.
  const speakWith = (tables) =>
    Promise.allSettled(tables.map((pronunciations) => engine.stream('a7', { pronunciations, seed: 1 })).map(collect))
  const expected = await engine.synthesize('hello', { seed: 1 })
  for (const { value } of await speakWith(Array(30).fill(table('a')))) assertSameSamples(value, expected)
  const outcomes = await speakWith([...'abcdefghijklmnop'].map(table))
  assertSameSamples(outcomes[0].value, expected)
  assert.match(outcomes.at(-1).reason.message, /pronunciations of all unfinished requests.*at least \d+ MB/)
  assert.deepEqual([...new Set(outcomes.map(({ reason }) => reason?.code))], [undefined, 'ERR_MEMORY_BUDGET'])
  assert.equal((await speakWith([table('z')]))[0].status, 'fulfilled')
})
