'use strict'
// npm run wer -- [MODEL] [--voice V] [--quantization Q] [--seed N] [--threads N] [--inputs]
//   [--speed N] [--pitch N] [--format NAME] [--fast-math]
//
// Speaks the sentences of quality/sentences.txt, or with --inputs each kind of text that people bring, and fails if
// whisper-base mishears more than 3% of the words. With --format the speech is encoded, and ffmpeg decodes it.

const { SENTENCES, listen } = require('./listening')
const { SPOKEN_INPUTS } = require('./spoken-inputs')

listen({
  script: 'quality/wer.py',
  requirements: 'quality/requirements-wer.txt',
  flags: ['inputs'],
  clips: (flags) => (flags.includes('inputs') ? SPOKEN_INPUTS : SENTENCES.map((text) => ({ text }))),
})
