'use strict'
// Pauses and level as they are heard in real voices, by measures that owe nothing to the engine. `npm run levels` has more voices.

const assert = require('node:assert/strict')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { Engine } = require('../index')
const { kokoroVoices } = require('../quality/kokoro-voices')
const { hasFfmpeg, meter } = require('../quality/ffmpeg')
const { gapsAfterWords, hearPassage, median, onset } = require('../quality/sound')
const { assertSameSamples, collect } = require('./support/engines')
const { energy } = require('./support/samples')

const NEEDS_METER = { skip: !hasFfmpeg() && 'needs ffmpeg' }
const REPLY = 'Thanks for waiting. Here is what I found.'

for (const model of ['piper', 'kokoro']) {
  describe(model, () => {
    let engine, options, passage
    before(async () => {
      engine = await Engine.load({ model, device: 'cpu' })
      options = { seed: 1, voice: model === 'kokoro' ? path.join(kokoroVoices(), 'af_heart.bin') : undefined }
      passage = await hearPassage(engine, options)
    })
    after(() => engine.dispose())

    test('pauses for longer at each stronger cut', (t) => {
      const { word, comma, sentence, paragraph, heading } = passage.gaps
      const seconds = [word, comma, sentence, paragraph, heading].map(median)
      t.diagnostic(seconds.map((value) => value.toFixed(2)).join(' '))
      assert.deepEqual(
        seconds,
        [...new Set(seconds)].sort((left, right) => left - right),
      )
      assert.ok(Math.max(...comma) < Math.min(...sentence))
    })

    test('starts at once, and a break lasts what it says', async () => {
      assert.ok(onset(passage.audio) < 0.06)
      for (const seconds of [0.2, 1.5]) {
        const [heard] = gapsAfterWords(await engine.synthesize(`Ready. <break time="${seconds}s"/> Run.`, options))
        assert.ok(Math.abs(heard - seconds) < 0.06, `${heard} s for ${seconds}`)
      }
    })

    test('trims no sound away', async () => {
      const say = (pauses) =>
        engine.synthesize('Think of the sixth. Then the fifth.', { ...options, pauses, loudness: false })
      const [trimmed, own] = [await say({ sentence: 0 }), await say(false)]
      assert.ok(trimmed.duration < own.duration && energy(trimmed.samples) > 0.9999 * energy(own.samples))
    })

    test('comes to the target loudness, with true peaks under -1 dB', NEEDS_METER, async () => {
      const { loudness, truePeak } = meter(passage.audio)
      assert.ok(Math.abs(loudness + 19) <= 1.5 && truePeak < -1, `${loudness} LUFS, ${truePeak} dB`)
      for (const sampleRate of [8000, 48_000]) {
        const loud = meter(await engine.synthesize(REPLY, { ...options, loudness: -10, sampleRate }))
        assert.ok(loud.truePeak < -1 && loud.loudness > -15, JSON.stringify(loud))
      }
    })

    test('has one gain throughout, streamed or whole', async () => {
      const quiet = { ...options, loudness: -30 }
      const [levelled, own] = [
        await engine.synthesize(REPLY, quiet),
        await engine.synthesize(REPLY, { ...options, loudness: false }),
      ]
      const gains = [...own.samples].flatMap((sample, index) =>
        Math.abs(sample) > 0.01 ? levelled.samples[index] / sample : [],
      )
      assert.ok(gains.length > 1000 && gains.every((gain) => Math.abs(gain / gains[0] - 1) < 1e-5))
      assertSameSamples(await collect(engine.stream(REPLY, quiet)), levelled)
    })
  })
}

test('the default voice, an American trained on British phonemes, is given no vowel that it reads with an r', async (t) => {
  const engine = await Engine.load({ device: 'cpu' })
  t.after(() => engine.dispose())
  const [{ words }] = await engine.preview('Sean shorn Juan barn')
  assert.deepEqual(
    words.map(({ phonemes }) => /ˈ(.)/.exec(phonemes)[1]),
    ['ɒ', 'ɔ', 'ɒ', 'ɑ'],
  )
})
