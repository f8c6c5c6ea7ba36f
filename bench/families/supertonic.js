'use strict'
const path = require('node:path')

const { runPython } = require('../../quality/python.js')

const text =
  'When the morning train finally left the station, the passengers opened their newspapers, ' +
  'and nobody noticed the small grey cat under the very last seat.'
const speech = { language: 'en', steps: 8, speed: 1.05, seed: 1 }

/** @type {import('../contenders.js').Family} */
module.exports = ({ synthetic, alone }) => {
  const checkpoint = synthetic('supertonic')
  const graphs = path.join(checkpoint, 'runnable')
  const status = alone
    ? 0
    : runPython('quality/supertonic/export.py', 'quality/supertonic/requirements.txt', [checkpoint, graphs])
  if (status !== 0) throw new Error('The graphs for ONNX Runtime could not be exported')
  /** @type {Record<string, import('../../index').LoadOptions>} */
  const cases = { F32: {}, Q8_0: { quantization: 'q8_0' }, 'Q8_0, fastMath': { quantization: 'q8_0', fastMath: true } }
  return Object.entries(cases).map(([name, load]) => ({
    name: `supertonic, ${name}`,
    load: { model: checkpoint, ...load },
    text,
    // One piece, as on the other side.
    options: { ...speech, normalize: false },
    baseline: { checkpoint, graphs, speech: { text, ...speech } },
    rounds: 5,
  }))
}
