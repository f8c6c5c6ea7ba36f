'use strict'
// `npm run test:real -- supertonic` downloads the three published models, 920 MB in all.

const { test } = require('node:test')
const { assertPassesCheck } = require('../support/check')

const LANGUAGES = { 'supertonic-1': ['en'], 'supertonic-2': ['en', 'ko'], supertonic: ['en', 'ja', 'ru'] }

for (const [model, languages] of Object.entries(LANGUAGES)) {
  for (const quantization of ['f32', 'q8_0']) {
    test(`${model} speaks at ${quantization}`, async () => {
      for (const choice of [['--voice', 'M1'], ...languages.map((language) => ['--language', language])])
        await assertPassesCheck([model, '--quantization', quantization, ...choice])
    })
  }
}
