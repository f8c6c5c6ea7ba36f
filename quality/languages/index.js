'use strict'
// npm run languages -- [--es --fr --it --pt --zh --hi] [--seed N] [--threads N]
//
// Has Kokoro speak 20 sentences in each language, or in those that are named, and fails if whisper-small mishears more
// than 5% of the characters (10% in Mandarin). Hindi's rate is only reported. It needs eSpeak NG.

const path = require('node:path')
const { kokoroVoices } = require('../kokoro-voices')
const { listen } = require('../listening')
const { LANGUAGES } = require('./sentences')

listen({
  script: 'quality/languages/cer.py',
  requirements: 'quality/requirements-wer.txt',
  model: 'kokoro',
  flags: LANGUAGES.map(({ language }) => language),
  clips: (flags) =>
    LANGUAGES.filter(({ language }) => flags.length === 0 || flags.includes(language)).flatMap(
      ({ voice, language, sentences }) =>
        sentences.map((text) => ({
          text,
          name: language,
          options: { voice: path.join(kokoroVoices(), `${voice}.bin`) },
        })),
    ),
})
