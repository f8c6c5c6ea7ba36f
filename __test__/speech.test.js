'use strict'
// `synthesize` and what it gives, on the default model's miniature.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { Audio, BreezeError, Engine, limits } = require('..')
const { UNSHAPED, SENTENCE, assertSameSamples, collect, load, scratch } = require('./support/engines')

const invalid = (message) => ({ code: 'ERR_INVALID_OPTION', message })

test('import and require give the same API', async () => {
  const { default: whole, ...named } = await import('../index.js')
  for (const [name, value] of Object.entries(whole)) assert.equal(named[name], value, name)
  assert.throws(() => new Engine(), /Engine\.load/)
})

test('an engine describes itself, and its audio', async (t) => {
  const engine = await load(t)
  const { family, sampleRate, languages, device, threads, voices, options, license } = engine.info
  assert.deepEqual([family, sampleRate, languages, device, threads], ['piper', 22050, ['en-US'], 'CPU', 1])
  assert.ok(Object.isFrozen(engine.info) && voices.length > 1 && options.includes('speed') && license)

  const audio = await engine.synthesize(SENTENCE)
  assert.ok(audio instanceof Audio && audio.samples instanceof Float32Array && audio.samples.some(Boolean))
  assert.deepEqual([audio.duration, audio.text, audio.warnings], [audio.samples.length / 22050, SENTENCE, []])
  assert.ok(audio.timings.decoder > 0 && audio.timings.total >= Math.floor(audio.timings.decoder))
})

test('a seed repeats the samples, and temperature 0 needs none', async (t) => {
  const engine = await load(t)
  const speak = (options) => engine.synthesize('Hello there.', options)
  const assertDiffer = async (first, second) =>
    assert.notDeepEqual((await speak(first)).samples, (await speak(second)).samples)
  for (const seed of [0, Number.MAX_SAFE_INTEGER]) assertSameSamples(await speak({ seed }), await speak({ seed }))
  assertSameSamples(await speak({ temperature: 0, seed: 1 }), await speak({ temperature: 0, seed: 2 }))
  assertSameSamples(await speak({ seed: 1, voice: engine.info.voices[0], speed: null }), await speak({ seed: 1 }))
  await assertDiffer({ seed: 1 }, { seed: 1 + 2 ** 32 })
  await assertDiffer({}, {})
  await assertDiffer({ seed: 1, voice: engine.info.voices[1] }, { seed: 1 })
})

test('speed, pauses, pronunciations and normalize change what is said', async (t) => {
  const engine = await load(t)
  const speak = (text, options) => engine.synthesize(text, { temperature: 0, ...options })
  assert.ok((await speak(SENTENCE, { speed: 0.25 })).duration > 2 * (await speak(SENTENCE)).duration)
  assert.equal((await speak('<break time="1.5s"/>')).duration, 1.5)
  assertSameSamples(
    await speak('Hi Siobhan.', { pronunciations: { Siobhan: 'shiv awn' } }),
    await speak('Hi shiv awn.'),
  )
  assertSameSamples(await speak('It is $5.', UNSHAPED), await speak('It is five dollars.', { normalize: false }))
})

test('sampleRate changes the number of samples, not the duration', async (t) => {
  const engine = await load(t)
  const { duration } = await engine.synthesize(SENTENCE, { seed: 1 })
  for (const sampleRate of [8000, 44_100, 47_999, 192_000]) {
    const audio = await engine.synthesize(SENTENCE, { seed: 1, sampleRate })
    assert.equal(audio.sampleRate, sampleRate)
    assert.ok(Math.abs(audio.samples.length - duration * sampleRate) <= 1)
  }
})

test('words point into the text and follow each other in time', async (t) => {
  const text = '😀 Zoë paid $5. <break time="1s"/> Then she left.'
  const { words, duration } = await (await load(t)).synthesize(text, { sampleRate: 16_000 })
  assert.deepEqual(
    words.map((word) => word.text),
    ['Zoë', 'paid', '$5', 'Then', 'she', 'left'],
  )
  words.forEach(({ from, to, start, end, ...word }, index) => {
    assert.equal(text.slice(from, to), word.text)
    assert.ok(start >= (words[index - 1]?.end ?? 0) && start < end && end <= duration)
  })
  assert.ok(words[3].start - words[2].end >= 1)
})

test('text with nothing to say gives zero samples, and runs no stage', async (t) => {
  const engine = await load(t)
  for (const text of ['', ' \n\t ', '"', '?!...', '😀']) {
    const audio = await engine.synthesize(text, { sampleRate: 16_000 })
    assert.deepEqual([audio.samples.length, audio.duration, audio.sampleRate, audio.toWav().length], [0, 0, 16_000, 44])
    assert.equal(audio.timings.encoder, undefined)
    assert.ok((await collect(engine.stream(text))).every(({ samples }) => samples.length === 0))
  }
})

test('stray control characters are passed over, and another script is named in a warning', async (t) => {
  const engine = await load(t)
  const speak = (text) => engine.synthesize(text, { seed: 1 })
  for (const stray of ['\0', '\ud800', '\ufeff', '\u200b'])
    assertSameSamples(await speak(`Hello ${stray}there.`), await speak('Hello there.'))
  assert.match((await speak('Send 请在 it.')).warnings.join(), /请在/)
})

test('a wrong argument or option is an error that says what is taken', async (t) => {
  const engine = await load(t)
  for (const text of [undefined, null, 5, ['a'], Buffer.from('a')])
    await assert.rejects(engine.synthesize(text), invalid(/text must be a string/))
  for (const [options, message] of [
    ['fast', /must be an object/],
    [{ sped: 1 }, /no option 'sped'. It takes: .*speed/],
    [{ topK: 5 }, /piper has no option 'topK'/],
    [JSON.parse('{ "__proto__": 1 }'), /no option '__proto__'/],
    [{ speed: 0 }, /speed must be a number from 0.1 to 10/],
    [{ speed: NaN }, /speed/],
    [{ speed: '1' }, /speed/],
    [{ seed: 1.5 }, /seed must be a whole number/],
    [{ seed: 1n }, /seed/],
    [{ temperature: Infinity }, /temperature/],
    [{ sampleRate: 7999 }, /sampleRate/],
    [{ normalize: 0 }, /true or false/],
    [{ signal: new AbortController() }, /AbortSignal/],
    [{ voice: 'nobody' }, /Unknown voice 'nobody'.*speaker0/],
    [{ voice: { speaker0: 1, speaker1: 1 } }, /by name only/],
    [{ voice: Symbol('x') }, /voice/],
    [{ language: 'de' }, /speaks: en-US/],
    [{ pronunciations: { a: 1 } }, /pronunciation of a/],
    [{ pronunciations: new Map() }, /pronunciations must be an object/],
  ]) {
    await assert.rejects(engine.synthesize('Hello.', options), invalid(message))
  }
  await assert.rejects(engine.createVoice({ text: 'Hello.' }), BreezeError)
  assert.ok((await engine.synthesize('Hello.')).duration > 0)
})

test('going over a limit is ERR_LIMIT', async (t) => {
  const engine = await load(t)
  const pronunciations = Object.fromEntries(Array.from({ length: limits.pronunciations + 1 }, (_, n) => [`w${n}`, 'a']))
  assert.equal((await engine.synthesize(' '.repeat(limits.synthesizeCharacters))).duration, 0)
  for (const call of [
    () => engine.synthesize(' '.repeat(limits.synthesizeCharacters + 1)),
    () => collect(engine.stream(' '.repeat(limits.streamCharacters + 1))),
    () => engine.synthesize('a', { voice: 'a'.repeat(limits.optionCharacters + 1) }),
    () => engine.synthesize('a', { pronunciations }),
    () => engine.synthesize('a'.repeat(5000), { phonemes: true }),
  ]) {
    await assert.rejects(call, { code: 'ERR_LIMIT' })
  }
  const requests = await Promise.allSettled(Array.from({ length: limits.requests + 1 }, () => engine.synthesize('')))
  assert.deepEqual(requests.map(({ reason }) => reason?.code).filter(Boolean), ['ERR_LIMIT'])
  await engine.synthesize('')
})

test('toWav writes what the format prescribes', () => {
  const audio = new Audio({ samples: Float32Array.of(9, 0, 0.5, -1, 2).subarray(1), sampleRate: 8000 })
  const hex = (options) => Buffer.from(audio.toWav(options)).toString('hex')
  const bytes = (fields) => fields.replaceAll(' ', '')
  const header = (size, format, data) => `52494646 ${size} 57415645 666d7420 10000000 ${format} 64617461 ${data}`
  assert.equal(
    hex(),
    bytes(`${header('2c000000', '0100 0100 401f0000 803e0000 0200 1000', '08000000')} 0000 0040 0080 ff7f`),
  )
  assert.equal(
    hex({ bitDepth: 32 }),
    bytes(
      `${header('34000000', '0300 0100 401f0000 007d0000 0400 2000', '10000000')} 00000000 0000003f 000080bf 00000040`,
    ),
  )
  assert.throws(() => audio.toWav({ bitDepth: 24 }), invalid(/16 or 32/))
})

test('save writes the whole file, or leaves what was there', async () => {
  const audio = new Audio({ samples: Float32Array.of(0.25, -0.25), sampleRate: 8000 })
  const folder = fs.mkdtempSync(path.join(scratch, 'save'))
  const file = path.join(folder, 'a 100% #1.wav')
  await audio.save(file)
  await audio.save(pathToFileURL(file), { bitDepth: 32 })
  await assert.rejects(audio.save(file, { bitDepth: 8 }), invalid(/bitDepth/))
  await assert.rejects(audio.save(''), invalid(/path/))
  await assert.rejects(audio.save(path.join(file, 'below.wav')), { code: 'ERR_IO' })
  await assert.rejects(audio.save(folder), { code: 'ERR_IO' })
  assert.deepEqual(fs.readdirSync(folder), [path.basename(file)])
  assert.ok(fs.readFileSync(file).equals(audio.toWav({ bitDepth: 32 })))
})

test('options that are changed after the call change nothing', async (t) => {
  const engine = await load(t)
  const given = () => ({ seed: 1, sampleRate: 16_000, pronunciations: { Hi: 'hello' } })
  const [options, expected] = [given(), await engine.synthesize('Hi.', given())]
  const [whole, stream] = [engine.synthesize('Hi.', options), engine.stream('Hi.', options)]
  Object.assign(options, { seed: 2, sampleRate: 48_000 }).pronunciations.Hi = 'goodbye'
  for (const audio of [await whole, await collect(stream)]) assertSameSamples(audio, expected)
  assert.equal((await whole).sampleRate, 16_000)
  assert.equal((await engine.preview('Hi.', options))[0].spoken, 'goodbye.')
})
