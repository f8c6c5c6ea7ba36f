'use strict'
const voice = 'en_US-ljspeech-medium'
const text =
  'When the morning train finally left the station, the passengers opened their newspapers, ' +
  'and nobody noticed the small grey cat that was sleeping peacefully under the very last seat.'
const phonemes =
  'wˌɛn ðə mˈɔːnɪŋ tɹˈeɪn fˈaɪnəli lˈɛft ðə stˈeɪʃən, ðə pˈasɪndʒəz ˈəʊpənd ðeə njˈuːzpeɪpəz, ' +
  'and nˈəʊbədi nˈəʊtɪst ðə smˈɔːl ɡɹˈeɪ kˈat ðat wɒz slˈiːpɪŋ pˈiːsfəli ˌʌndə ðə vˈɛɹi lˈast sˈiːt.'

/** @type {import('../contenders').Family} */
module.exports = () =>
  [false, true].map((fastMath) => ({
    name: fastMath ? 'piper, fastMath' : 'piper',
    load: { model: `piper/${voice}`, fastMath },
    text,
    phonemes,
    // Without noise both sides make the same samples.
    options: { temperature: 0, pauses: false },
    baseline: { voice, phonemes },
  }))
