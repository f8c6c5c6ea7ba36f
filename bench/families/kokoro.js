'use strict'
const path = require('node:path')

const { kokoroVoices } = require('../../quality/kokoro-voices')
const { ONNX_RUNTIME } = require('../contenders')

const text =
  'When the morning train finally left the station, the passengers opened their newspapers, ' +
  'and nobody noticed the small grey cat that was sleeping under the last seat.'
const phonemes =
  'wˌɛn ðə mˈɔɹnɪŋ tɹˈAn fˈInᵊli lˈɛft ðə stˈAʃən, ðə pˈæsᵊnʤəɹz ˈOpᵊnd ðɛɹ nˈuzpˌApəɹz, ' +
  'ænd nˈObˌɑdi nˈOTəst ðə smˈɔl ɡɹˈA kˈæt ðæt wʌz slˈipɪŋ ˈʌndəɹ ðə lˈæst sˈit.'

/** @type {import('../contenders').Family} */
module.exports = () => {
  const voice = path.join(kokoroVoices(), 'af_heart.bin')
  const files = { F32: 'onnx/model.onnx', '8-bit': 'onnx/model_quantized.onnx' }
  return Object.entries(files).map(([precision, file]) => ({
    name: 'kokoro',
    load: { model: 'kokoro' },
    text,
    phonemes,
    options: { voice, pauses: false },
    baseline: { file, voice, phonemes },
    rival: { ...ONNX_RUNTIME, name: `${ONNX_RUNTIME.name}, ${precision}` },
    rounds: 5,
  }))
}
