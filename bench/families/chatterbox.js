'use strict'
// Random weights never end a sentence, so `maxFrames` sets the length. Neither side adds the watermark.

const name = 'chatterbox-turbo'
const text =
  'When the morning train finally left the station, the passengers opened their newspapers, ' +
  'and nobody noticed the small grey cat under the very last seat.'
const maxFrames = 247

/** @type {import('../contenders.js').Family} */
module.exports = ({ synthetic }) => {
  const checkpoint = synthetic(name)
  return [false, true].map((fastMath) => ({
    name: `${name}, Q8_0${fastMath ? ', fastMath' : ''}`,
    load: { model: checkpoint, quantization: 'q8_0', fastMath },
    text,
    options: { maxFrames, seed: 1, normalize: false, watermark: false },
    baseline: { name, checkpoint, text, maxFrames },
    rival: { name: 'PyTorch', requirements: 'quality/chatterbox/requirements.txt' },
    rounds: 2,
  }))
}
