'use strict'
// Pauses, level, SSML and flushing, as every family has them. Miniatures show that the samples are right, not how they sound.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { FLUSH } = require('../index')
const { modelNames } = require('../lib/tools')
const { UNSHAPED, assertSameSamples, collect, load, miniature } = require('./support/engines')
const { energy } = require('./support/samples')
const { watchSlices } = require('./support/slices')

const SEED = { seed: 1 }
const TEXT = '# Plan\n\nGo now. Stay.\n\nRest.'

const loadMiniature = async (t, name) => load(t, { model: (await miniature(name)).gguf })
const textOf = (chunks) => chunks.map(({ text }) => text).join('')
const decibels = ({ samples }) => 10 * Math.log10(energy(samples))

/** The seconds of each run of zeros that is longer than any that a model makes. */
function zeroRuns({ samples, sampleRate }) {
  const runs = [0]
  for (const sample of samples) {
    if (sample === 0) runs[runs.length - 1]++
    else if (runs.at(-1) > 0) runs.push(0)
  }
  return runs.map((length) => length / sampleRate).filter((seconds) => seconds > 0.2)
}

/** Yields the tokens, and then waits until the stream has given audio. */
function waitingSource(tokens, rest) {
  let hear
  const heard = new Promise((resolve) => (hear = resolve))
  async function* source() {
    yield* tokens
    await heard
    yield rest
  }
  return { source: source(), hear }
}

for (const name of modelNames()) {
  test(`${name} pauses for as long as each cut asks`, async (t) => {
    const engine = await loadMiniature(t, name)
    const options = { ...SEED, pauses: { sentence: 1, paragraph: 2, heading: 3 } }
    const expected = [3, 1, 2]
    assert.deepEqual(
      (await engine.preview(TEXT, options)).map(({ pause }) => pause),
      [...expected, 0],
    )
    const heard = zeroRuns(await engine.synthesize(TEXT, options))
    assert.deepEqual(heard.map(Math.round), expected)
    assert.deepEqual(zeroRuns(await engine.synthesize(TEXT, { ...SEED, pauses: false })), [])
  })

  test(`${name} gives its own samples where it is asked to`, async (t) => {
    const engine = await loadMiniature(t, name)
    const own = await engine.synthesize('Go now.', { ...SEED, normalize: false })
    assertSameSamples(await engine.synthesize('Go now.', { ...SEED, ...UNSHAPED }), own)
    const levelled = await engine.synthesize('Go now.', { ...SEED, normalize: false, loudness: -40 })
    assert.equal(levelled.samples.length, own.samples.length)
    assert.notEqual(decibels(levelled), decibels(own))
  })
}

test('pauses are divided by the speed, and a break takes the place of a pause', async (t) => {
  const engine = await load(t)
  const pauses = async (text, options) => (await engine.preview(text, options)).map(({ pause }) => pause)
  assert.deepEqual(await pauses(TEXT), [1.15, 0.55, 0.9, 0])
  assert.deepEqual(await pauses(TEXT, { speed: 2 }), [0.575, 0.275, 0.45, 0])
  assert.deepEqual(await pauses(TEXT, { pauses: { sentence: 2 } }), [2, 2, 2, 0])
  assert.deepEqual(await pauses(TEXT, { pauses: false }), [0, 0, 0, 0])
  assert.deepEqual(await pauses('Go, now. Stay.', { pauses: { clause: 0.4 } }), [0.4, 0.55, 0])
  assert.deepEqual(await pauses('Go.\n\n<break time="100ms"/>Stay.', { speed: 2 }), [0.1, 0])
})

test('SSML gives the same samples, words and marks a character at a time', async (t) => {
  const engine = await load(t)
  const ssml = `<speak><mark name="start"/><s>Call <say-as interpret-as="digits">12</say-as></s>
    <prosody rate="slow" volume="-6dB">and <mark name="wait"/>wait</prosody>.<break time="1s"/><mark name="end"/></speak>`
  const options = { ...SEED, sampleRate: 16000 }
  const [whole, chunks] = [await engine.synthesize(ssml, options), await collect(engine.stream([...ssml], options))]
  assertSameSamples(chunks, whole)
  for (const name of ['words', 'phonemes', 'marks'])
    assert.deepEqual(
      chunks.flatMap((chunk) => chunk[name]),
      whole[name],
    )
  assert.deepEqual(whole.warnings, [])
  assert.deepEqual(whole.marks, [
    { name: 'start', time: 0 },
    { name: 'wait', time: whole.words.find(({ text }) => text === 'wait').start },
    { name: 'end', time: whole.duration },
  ])
})

test('a mark has a time in a model without durations', async (t) => {
  const engine = await loadMiniature(t, 'supertonic')
  const { marks, duration, phonemes } = await engine.synthesize('One two <mark name="half"/>six ten.', SEED)
  assert.deepEqual(phonemes, [])
  assert.ok(Math.abs(marks[0].time / duration - 0.5) < 0.1, JSON.stringify(marks))
})

test('prosody sets the speed and the volume of its words', async (t) => {
  const engine = await load(t)
  const say = (text, options) => engine.synthesize(text, { ...SEED, loudness: -40, ...options })
  assertSameSamples(await say('<prosody rate="50%">Go now.</prosody>'), await say('Go now.', { speed: 0.5 }))
  const change = decibels(await say('<prosody volume="-6dB">Go now.</prosody>')) - decibels(await say('Go now.'))
  assert.ok(Math.abs(change + 6) < 0.01, `${change} dB`)
  assert.equal(energy((await say('<prosody volume="silent">Go now.</prosody>')).samples), 0)
})

test('voice gives a dialogue, with the voices of info.voices alone', async (t) => {
  const engine = await loadMiniature(t, 'supertonic')
  const [, other] = engine.info.voices
  const options = { ...SEED, temperature: 0, ...UNSHAPED }
  const parts = [['Hi.'], ['Yes?', other], ['Bye.']]
  const apart = []
  for (const [text, voice] of parts) apart.push(await engine.synthesize(text, { ...options, voice }))
  assertSameSamples(await engine.synthesize(`Hi. <voice name="${other}">Yes?</voice> Bye.`, options), apart)

  const file = `${(await miniature('supertonic')).checkpoint}/voice_styles/${other}.json`
  assertSameSamples(await engine.synthesize('Yes?', { ...options, voice: file }), apart[1])
  const refused = await engine.synthesize(`<voice name="${file}">Hi.</voice>`, options)
  assertSameSamples(refused, apart[0])
  assert.match(refused.warnings.join(), /not one of info\.voices/)
})

test("a British voice of Kokoro's reads its part of a dialogue the British way", async (t) => {
  const pieces = await (await loadMiniature(t, 'kokoro')).preview('Tomato. <voice name="bf_emma">Tomato.</voice>')
  assert.deepEqual(
    pieces.map(({ language, phonemes }) => [language, phonemes.includes('ɑː')]),
    [
      ['en-US', false],
      ['en-GB', true],
    ],
  )
})

test('what cannot be honoured warns', async (t) => {
  const [piper, chatterbox] = [await load(t), await loadMiniature(t, 'chatterbox')]
  const pronunciations = { Ann: '/ˈæn/' }
  for (const [engine, text, options, warning] of [
    [piper, 'hˈaɪ', { phonemes: true, pronunciations }, /ignored pronunciations/],
    [piper, '<prosody pitch="200Hz">Hi</prosody>', {}, /pitch/],
    [piper, '<lang xml:lang="de">Guten Tag</lang>', {}, /language "de"/],
    [chatterbox, 'Ask Ann', { pronunciations }, /phonemes for "Ann"/],
  ])
    assert.match((await engine.synthesize(text, options)).warnings.join(), warning)
})

for (const name of ['piper', 'kokoro']) {
  test(`${name} times each phoneme within its word`, async (t) => {
    const engine = await loadMiniature(t, name)
    const text = 'Pay $5, Ann. Go!'
    const { phonemes, words, duration } = await engine.synthesize(text, SEED)
    const symbols = (await engine.preview(text)).flatMap((piece) => piece.words.map((word) => word.phonemes))
    assert.equal(phonemes.map(({ symbol }) => symbol).join(''), symbols.join('').replaceAll(' ', ''))
    const times = [0, ...phonemes.flatMap(({ start, end }) => [start, end]), duration]
    assert.deepEqual(
      times,
      [...times].sort((left, right) => left - right),
    )
    assert.deepEqual([phonemes[0].start, phonemes.at(-1).end], [words[0].start, words.at(-1).end])
  })
}

test('skipCode leaves out blocks of code', async (t) => {
  const pieces = await (await load(t)).preview('Run:\n```sh\nnpm test\n```\nDone.', { skipCode: true })
  assert.deepEqual(
    pieces.map(({ spoken }) => spoken),
    ['Run:', 'Done.'],
  )
})

for (const [way, tokens, options] of [
  ['FLUSH', ['Let me ', 'check', FLUSH], { flushAfter: false }],
  ['FLUSH of phonemes', ['lˈɛt', FLUSH], { phonemes: true }],
  ['waiting', ['Let me check that for you', '.'], {}],
]) {
  test(`${way} has held text spoken while its source is silent`, async (t) => {
    const { source, hear } = waitingSource(tokens, ' dan.')
    const texts = []
    for await (const { text, samples } of (await load(t)).stream(source, options)) {
      if (text) texts.push(text)
      if (samples.length > 0) hear()
    }
    assert.deepEqual(texts, [tokens.filter((token) => token !== FLUSH).join(''), ' dan.'])
  })
}

test('empty tokens do not put off the flush', async (t) => {
  let isHeard = false
  async function* source() {
    yield 'One moment.'
    while (!isHeard) yield* [await sleep(5, null), '']
  }
  for await (const { samples } of (await load(t)).stream(source(), { flushAfter: 100 })) isHeard ||= samples.length > 0
  assert.ok(isHeard)
})

test('waiting changes no sample, and never cuts a number or a name', async (t) => {
  const engine = await load(t)
  const tokens = ['One moment.', ' It is $3.', '50 for Dr.', ' Lee.', null, undefined, ' Bye.']
  async function* slowly() {
    for (const token of tokens) yield await sleep(60, token)
  }
  const chunks = await collect(engine.stream(slowly(), { ...SEED, flushAfter: 1 }))
  assert.equal(textOf(chunks), tokens.join(''))
  assertSameSamples(chunks, await engine.synthesize(tokens.join(''), SEED))
})

test('flushAfter: false waits for the text after a stop', async (t) => {
  const engine = await load(t)
  let hasResumed = false
  async function* source() {
    yield 'One moment.'
    hasResumed = await sleep(700, true)
  }
  for await (const { samples } of engine.stream(source(), { flushAfter: false }))
    assert.ok(hasResumed && samples.length > 0)
})

test('a pause does not keep a stream from working one chunk of speech ahead', async (t) => {
  const engine = await loadMiniature(t, 'kokoro')
  const slices = watchSlices(t)
  const stream = engine.stream('One. Two. Three.')
  await stream.next()
  await slices.idle()
  // The first sentence, a pause, and the second.
  assert.equal(
    slices.ended.reduce((sum, { chunks }) => sum + chunks, 0),
    3,
  )
  await stream.return()
})
