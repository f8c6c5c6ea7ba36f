'use strict'
// npm run alignment -- [MODEL] [--voice V] [--quantization Q] [--seed N] [--threads N]
//
// Compares `audio.words` with a forced alignment by wav2vec2, and fails unless nine words in ten agree within 80 ms.

const { SENTENCES, listen } = require('./listening')

listen({
  script: 'quality/alignment.py',
  requirements: 'quality/requirements-alignment.txt',
  // The aligner knows only letters, so it has no spelling for a number.
  clips: () => SENTENCES.filter((text) => !/\d/.test(text)).map((text) => ({ text })),
})
