'use strict'
// `npm run test:real -- supertonic` downloads the three published models, 920 MB in all.

const assert = require('node:assert/strict')
const { test } = require('node:test')

const { Engine } = require('../../index')

const ENGLISH = 'The quick brown fox jumps over the lazy dog, and then it runs back into the forest.'
const OTHERS = {
  'supertonic-1': {},
  'supertonic-2': { ko: '오늘 아침에는 날씨가 좋아서 공원을 천천히 걸었습니다.' },
  supertonic: {
    ja: '今朝は天気がよかったので、公園をゆっくり散歩しました。',
    ru: 'Сегодня утром мы долго гуляли по старому парку.',
  },
}
const FRAME = 1024

const level = (samples) => Math.sqrt(samples.reduce((sum, value) => sum + value ** 2, 0) / samples.length)

/** Whether a frame repeats itself at some pitch from 60 to 400 Hz. */
function isVoiced(frame, following) {
  for (let lag = 110; lag <= 735; lag++) {
    const later = following.subarray(lag, lag + FRAME)
    const product = frame.reduce((sum, value, index) => sum + value * later[index], 0) / FRAME
    if (product > 0.8 * level(frame) * level(later)) return true
  }
  return false
}

/** A misread model gives steady noise. Speech has pauses, and vowels in its loud parts. */
function assertSoundsLikeSpeech({ samples, duration, warnings }, label) {
  assert.deepEqual(warnings, [], label)
  assert.ok(duration > 2 && duration < 10, `${label} lasts ${duration} s`)
  const overall = level(samples)
  assert.ok(overall > 0.01 && overall < 0.4, `${label} has a level of ${overall}`)
  const starts = Array.from({ length: Math.floor(samples.length / FRAME) - 2 }, (_, index) => index * FRAME)
  const frame = (start) => samples.subarray(start, start + FRAME)
  const quiet = starts.filter((start) => level(frame(start)) < overall / 10)
  const loud = starts.filter((start) => level(frame(start)) > overall)
  assert.ok(quiet.length > starts.length / 20, `${label} has no pauses`)
  const voiced = loud.filter((start) => isVoiced(frame(start), samples.subarray(start)))
  assert.ok(voiced.length > loud.length / 2, `${label} has few vowels`)
}

for (const [model, others] of Object.entries(OTHERS)) {
  for (const quantization of [undefined, 'q8_0']) {
    test(`${model} speaks at ${quantization ?? 'f32'}`, async (t) => {
      const engine = await Engine.load({ model, quantization })
      t.after(() => engine.dispose())
      assert.equal(engine.info.voices.length, 10)
      assertSoundsLikeSpeech(await engine.synthesize(ENGLISH, { voice: 'M1', seed: 1 }), 'M1')
      for (const [language, text] of Object.entries({ en: ENGLISH, ...others })) {
        assertSoundsLikeSpeech(await engine.synthesize(text, { language, seed: 1 }), language)
      }
    })
  }
}
