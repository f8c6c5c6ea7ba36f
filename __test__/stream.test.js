'use strict'

const assert = require('node:assert/strict')
const { Readable } = require('node:stream')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { modelNames } = require('../lib/tools')
const { SENTENCE, assertSameSamples, collect, load, miniature } = require('./support/engines')
const { watchSlices } = require('./support/slices')

const TEXT = 'Dr. Lee paid $9.05 😀 today. <break time="0.2s"/> Then she left, and said see you soon'

/** An endless source that counts what is taken from it, and notes being closed. */
function watchedSource() {
  const watch = { taken: 0, closed: false }
  watch.tokens = (async function* () {
    try {
      for (; ; watch.taken++) yield SENTENCE
    } finally {
      watch.closed = true
    }
  })()
  return watch
}

for (const name of modelNames()) {
  test(`the chunks of ${name} join to the samples of synthesize`, async (t) => {
    const engine = await load(t, { model: (await miniature(name)).gguf })
    // Chatterbox's samples differ if it streams a piece of more than a second, or joins sentences with no break between.
    const [text, short] =
      engine.info.family === 'chatterbox'
        ? ['Hello there. <break time="0.2s"/> See you soon', { seed: 1, maxFrames: 25 }]
        : ['Hello there. See you soon', { seed: 1 }]
    for (const options of [short, { ...short, sampleRate: 16_000 }]) {
      assertSameSamples(await collect(engine.stream(text.split(''), options)), await engine.synthesize(text, options))
    }
  })
}

test('every kind of source gives the same samples, text and words', async (t) => {
  const engine = await load(t)
  const whole = await engine.synthesize(TEXT, { seed: 1 })
  const tokens = TEXT.match(/\s*\S+/g)
  const slowly = async function* () {
    for (const token of tokens) yield* [await sleep(1, token), '']
  }
  // Splitting by code unit parts the emoji's surrogates.
  for (const source of [TEXT, TEXT.split(''), slowly(), Readable.from(tokens), Readable.toWeb(Readable.from(tokens))]) {
    const chunks = await collect(engine.stream(source, { seed: 1 }))
    assertSameSamples(chunks, whole)
    assert.equal(chunks.map(({ text }) => text).join(''), TEXT)
    assert.deepEqual(
      chunks.flatMap(({ words }) => words),
      whole.words,
    )
  }
})

test('a sentence is spoken before the source ends', async (t) => {
  const source = async function* () {
    yield 'Hello there. And '
    await new Promise(() => {})
  }
  const { text, duration } = (await (await load(t)).stream(source()).next()).value
  assert.ok(text.startsWith('Hello there.') && duration > 0)
})

test('text is taken only as chunks are, and leaving closes the source', async (t) => {
  const source = watchedSource()
  const slices = watchSlices(t)
  const stream = (await load(t)).stream(source.tokens)
  await slices.idle()
  assert.equal(source.taken, 0)
  let sentences = 0
  for await (const { text } of stream) {
    if (!text) continue
    await slices.idle()
    assert.ok(source.taken <= ++sentences + 2, `${source.taken} taken for ${sentences} spoken`)
    if (sentences === 4) break
  }
  assert.equal(sentences, 4)
  await sleep(0)
  assert.ok(source.closed)
})

test("a source's error reaches the reader after the audio that came before it", async (t) => {
  const engine = await load(t)
  const failure = new Error('the language model failed')
  const source = async function* () {
    yield 'Hello there. And '
    throw failure
  }
  const chunks = []
  await assert.rejects(
    async () => {
      for await (const chunk of engine.stream(source(), { seed: 1 })) chunks.push(chunk)
    },
    (error) => error === failure,
  )
  assertSameSamples(chunks, await engine.synthesize('Hello there.', { seed: 1 }))
})

test('a source that is not text is refused', async (t) => {
  const engine = await load(t)
  for (const source of [undefined, 5, {}, Promise.resolve('a'), ['a', 5], Readable.from([Buffer.from('a')])]) {
    await assert.rejects(collect(engine.stream(source)), { code: 'ERR_INVALID_OPTION' })
  }
})

test('a request that fails closes its source', async (t) => {
  const source = watchedSource()
  await assert.rejects(collect((await load(t)).stream(source.tokens, { voice: 'nobody' })), /Unknown voice/)
  await sleep(0)
  assert.ok(source.closed)
})
