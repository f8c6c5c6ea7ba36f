'use strict'
// Voice conversion, on miniatures with random weights. Breeze's codes are compared in src/models/breeze/tests.rs.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { Audio, limits } = require('..')
const { CLIP, FIXTURES, relativeError } = require('./support/chatterbox')
const { assertSameSamples, load, miniature, scratch, smallestBudget } = require('./support/engines')
const { exactAndDefault } = require('./support/samples')

const REFERENCE = { audio: CLIP, text: 'This is the voice.' }
const SHORT = { audio: CLIP.subarray(24_000, 48_000) }
/** 21.6 s, with quiet places, and so two excerpts. */
const LONG = { audio: Float32Array.from({ length: 518_400 }, (_, index) => CLIP[index % CLIP.length]) }

for (const name of ['chatterbox', 'chatterbox-multilingual', 'chatterbox-turbo']) {
  test(`${name} converts as the makers' package does`, async (t) => {
    const { checkpoint: model } = await miniature(name)
    const recording = { audio: CLIP.subarray(10_000, 20_000), sampleRate: 16_000 }
    const { conversion } = JSON.parse(fs.readFileSync(path.join(FIXTURES, `${name}.front.json`), 'utf8'))
    for (const [math, least] of exactAndDefault(60)) {
      const engine = await load(t, { model, quantization: 'f32', cacheDir: scratch, ...math })
      const { samples } = await engine.convertVoice(recording, { temperature: 0, watermark: false, loudness: false })
      assert.ok(relativeError(samples, conversion) < 10 ** (-least / 20))
    }
  })
}

test('Chatterbox marks a conversion unless told not to', async (t) => {
  const engine = await load(t, { model: (await miniature('chatterbox-turbo')).gguf })
  const [marked, plain] = [
    await engine.convertVoice(SHORT, { seed: 1 }),
    await engine.convertVoice(SHORT, { seed: 1, watermark: false }),
  ]
  assert.ok('watermark' in marked.timings && !('watermark' in plain.timings))
  assert.notDeepEqual(marked.samples, plain.samples)
})

for (const name of ['chatterbox-turbo', 'breeze']) {
  const loadIt = async (t, options) => load(t, { model: (await miniature(name)).gguf, ...options })

  test(`${name} keeps a long recording's length, and gives the same under its smallest budget`, async (t) => {
    const [engine, steps] = [await loadIt(t), []]
    const options = { voice: await engine.createVoice(REFERENCE), seed: 1 }
    const audio = await engine.convertVoice(LONG, { ...options, onProgress: (step) => steps.push(step) })
    assert.deepEqual([audio.samples.length, audio.sampleRate, audio.warnings], [LONG.audio.length, 24_000, []])
    const [first, cut, last] = steps
    assert.deepEqual(
      [first, last],
      [0, 21_600].map((loaded) => ({ phase: 'speak', loaded, total: 21_600 })),
    )
    assert.ok(steps.length === 3 && cut.loaded >= 10_000 && cut.loaded <= 20_000)
    await engine.dispose()
    const tight = await loadIt(t, { memoryBudget: await smallestBudget((await miniature(name)).gguf) })
    // Samples that are handed over count towards the budget, and a file does not.
    const file = path.join(scratch, 'long.wav')
    await new Audio({ samples: LONG.audio, sampleRate: 24_000 }).save(file, { bitDepth: 32 })
    assertSameSamples(await tight.convertVoice({ audio: file }, options), audio)
  })

  test(`${name} takes a file or its bytes, and a reference or its voice`, async (t) => {
    const [engine, file] = [await loadIt(t), path.join(scratch, 'recording.wav')]
    await new Audio({ samples: SHORT.audio, sampleRate: 24_000 }).save(file, { bitDepth: 32 })
    const options = { voice: await engine.createVoice(REFERENCE), seed: 1, sampleRate: 8000 }
    const expected = await engine.convertVoice(SHORT, options)
    assert.ok(expected.sampleRate === 8000 && Math.abs(expected.duration - 1) < 0.08)
    for (const audio of [file, fs.readFileSync(file)])
      assertSameSamples(await engine.convertVoice({ audio }, options), expected)
    assertSameSamples(
      await engine.convertVoice(SHORT, { ...options, voice: undefined, reference: REFERENCE }),
      expected,
    )
    const other = await engine.createVoice({ ...REFERENCE, audio: CLIP.slice().reverse() })
    assert.notDeepEqual((await engine.convertVoice(SHORT, { ...options, voice: other })).samples, expected.samples)
  })

  test(`${name} stops a conversion midway, and goes on working`, async (t) => {
    const [engine, seen] = [await loadIt(t), []]
    const onProgress = ({ loaded }) => (seen.push(loaded), engine.cancel())
    await assert.rejects(engine.convertVoice(LONG, { reference: REFERENCE, onProgress }), { name: 'AbortError' })
    assert.deepEqual(seen, [0])
    assert.ok((await engine.convertVoice(SHORT, { reference: REFERENCE })).duration > 0.9)
  })

  test(`${name} and its speech at the same time change nothing in each other`, async (t) => {
    const engine = await loadIt(t)
    const options = { voice: await engine.createVoice(REFERENCE), seed: 1 }
    const jobs = [
      () => engine.convertVoice(SHORT, options),
      () => engine.synthesize('Hi.', { ...options, maxFrames: 9 }),
    ]
    const alone = [await jobs[0](), await jobs[1]()]
    assertSameSamples(await Promise.all(jobs.map((job) => job())), alone)
  })
}

test('what cannot be converted is refused with its cause', async (t) => {
  const [piper, breeze] = [await load(t), await load(t, { model: (await miniature('breeze')).gguf })]
  const [options, invalid] = [{ reference: REFERENCE }, 'ERR_INVALID_OPTION']
  const endless = { audio: new Float32Array(8000 * limits.recordingSeconds + 1), sampleRate: 8000 }
  for (const [attempt, code, message] of [
    [() => piper.convertVoice(SHORT), invalid, /piper cannot convert voices/],
    [() => breeze.convertVoice(SHORT), invalid, /Give the voice to convert to/],
    [() => breeze.convertVoice({}, options), invalid, /audio/],
    [() => breeze.convertVoice(SHORT, { ...options, watermark: false }), invalid, /watermark/],
    [() => breeze.convertVoice(SHORT, { ...options, voice: 'me' }), invalid, /not both/],
    [() => breeze.convertVoice({ audio: new Float32Array(24_000) }, options), 'ERR_INVALID_AUDIO', /silent/],
    [
      () => breeze.convertVoice({ audio: __filename }, options),
      'ERR_INVALID_AUDIO',
      /conversion\.test\.js.*Cannot decode/,
    ],
    [() => breeze.convertVoice({ audio: path.join(scratch, 'none.wav') }, options), 'ERR_IO', /none\.wav/],
    [() => breeze.convertVoice(endless, options), 'ERR_LIMIT', /30 minutes/],
  ])
    await assert.rejects(attempt(), { code, message })
})
