'use strict'
// What two checkouts are asked to say: every stage of the text, and every option that a model takes.

const path = require('node:path')

/**
 * @import { ModelInfo } from '../../index'
 * @import { Model } from './models'
 * @typedef {import('../outcome').Request & { name: string, isRefused?: boolean }} Case
 */

const KANJI = path.join(__dirname, '..', '..', '__test__', 'fixtures', 'chatterbox', 'kanji')
const SHORT = 'Hello there, friend.'
const MIXED = 'Dr. Lee paid $9.05 😀 today. <break time="0.2s"/> Then **she** left, and said see you soon'
const PHONEMES = 'həlˈoʊ, ðə kwˈɪk fˈɑks ʘ.'
const CLAUSE = 'the passengers opened their newspapers, and nobody noticed the small grey cat; '

const ENGLISH = {
  sentences: 'Yes. Go on! Is it now? Well... "Perhaps," she said (twice).',
  numbers: 'Of 1,250 people, the 22nd got -0.5, 1 1/2 or 10–12%. Call 555-0162 about 50k, code 4821.',
  'money and dates': 'On Jan. 5, 2024 at 3:45 pm, €1.2bn became $5 million, as in the 1990s or on 2024-03-05.',
  'units and symbols': 'It was -4°C at 50 km/h. R&D is #1, and 2 * 3 = 6, like x².',
  abbreviations: 'Mr. Lee Jr. of Elm St. met Henry VIII in the U.S. The NASA and FBI staff, e.g. Ada, read chapter IV.',
  addresses: 'See https://example.com/x or write to ada@example.com.',
  'hard words': "I read the record, and will record what I've read: Zyxtrophane's well-known naïve iPhones.",
  Markdown:
    '# Title\n\nSome *stress*, `code` and a [map](https://example.com).\n\n- [x] One\n2. Two\n\n' +
    '| A | B |\n| --- | --- |\n| 1 | 2 |\n\n```js\nlet x = 1\n```\n> Quoted &amp; <b>bold</b>\nwrapped',
  breaks: '<break/>Ready <break time="150ms"/> set <break strength="x-weak"/> go <break time="soon"/>',
  tags: 'Oh [laugh] well (sigh), that [chuckle] is (clears throat) good [笑].',
  Unicode: '\ufeff“Ｆｕｌｌ” ﬁne\u00a0cafe\u0301\u200b 🍐 𝐛𝐨𝐥𝐝 ж 你 — end\ud800.',
  'a long first sentence': `When the morning train finally left the station, ${CLAUSE}so it slept.`,
  'a sentence over the limit': `Look. Then ${CLAUSE.repeat(7)}and that was all.`,
  'no punctuation': 'so it goes on '.repeat(40),
  'nothing to say': ' *** \n',
  empty: '',
}

/** By the first part of a language's code. */
const LANGUAGES = {
  en: 'The 2 tomatoes are in the water by the garage.',
  zh: '你好，世界！今天是2024年3月5日。Hello，“朋友”。',
  ja: '本です。日本語のテキストを、２回読みます。ガラスとひらがな！',
  ko: '안녕하세요, 닭 3마리가 있어요. 괜찮아요?',
  de: 'Grüße aus Köln, z. B. am 3. Mai für 9,50 €. Die Straße ist „schön“.',
  fr: "Où est l'hôtel ? « Ça coûte 20 euros », dit-il.",
  es: '¿Cómo estás? ¡Mañana a las 8!',
  pt: 'Amanhã não há ação.',
  ru: 'Привет, мир! Ёжик съел 2 яблока.',
  el: 'Καλημέρα, τι κάνεις;',
  tr: 'İstanbul çok güzel, ılık.',
  ar: 'مرحبا بالعالم، كيف حالك؟',
  he: 'שָׁלוֹם עולם.',
  hi: 'नमस्ते दुनिया। आप कैसे हैं?',
}

/** Values that are not the default, for each model that takes the option. */
const OPTIONS = {
  seed: [2, Number.MAX_SAFE_INTEGER],
  temperature: [0, 0.3, 1.5],
  sampleRate: [8000, 48_000],
  speed: [0.6, 1.7],
  steps: [1, 3],
  topK: [0, 3],
  topP: [0.4],
  minP: [0, 0.5],
  depthTemperature: [0, 0.4],
  depthTopK: [2],
  depthTopP: [0.5],
  repetitionPenalty: [0.5, 2],
  exaggeration: [1.5],
  instruction: ['A calm, low voice.'],
  maxFrames: [1, 31],
  watermark: [false],
}

/** @type {Record<string, [text: unknown, options: object]>} */
const REFUSED = {
  'text that is a number': [5, {}],
  'an unknown option': [SHORT, { colour: 'red' }],
  'an unknown voice': [SHORT, { voice: 'nobody' }],
  'an unknown language': [SHORT, { language: 'tlh' }],
  'a temperature out of range': [SHORT, { temperature: 11 }],
  'a sample rate of the wrong type': [SHORT, { sampleRate: '8000' }],
  'a clip that is missing': [SHORT, { reference: { audio: path.join(__dirname, 'missing.wav'), text: 'Words.' } }],
  'too many phonemes': ['a'.repeat(100_000), { phonemes: true }],
}

/** @returns {Generator<Case>} */
function* textCases() {
  for (const [name, text] of Object.entries(ENGLISH)) yield { name, text }
  yield { name: 'normalize: false', text: MIXED, options: { normalize: false } }
  yield { name: 'normalize: false, over the limit', text: CLAUSE.repeat(7), options: { normalize: false } }
  const pronunciations = { Siobhan: 'shiv awn', US: 'you ess', 'New York': 'noo york' }
  const text = "Siobhan's team told us of New York, US."
  yield { name: 'pronunciations', text, options: { pronunciations } }
  yield { name: 'pronunciations, normalize: false', text, options: { pronunciations, normalize: false } }
  yield { name: 'a stream of one string', text: MIXED, stream: true }
  // This parts the emoji's surrogates.
  yield { name: 'a stream by code unit', text: MIXED.split(''), stream: true }
  yield { name: 'a stream of Markdown', text: ENGLISH.Markdown.match(/.{1,3}/gs) ?? [], stream: true }
  yield { name: 'a resampled stream', text: MIXED.split(/(?= )/), stream: true, options: { sampleRate: 16_000 } }
}

/**
 * @param {ModelInfo} info
 * @returns {Generator<Case>}
 */
function* languageCases({ languages, options }) {
  for (const language of languages) {
    const text = LANGUAGES[/** @type {keyof typeof LANGUAGES} */ (language.split('-')[0])] ?? 'Hej, 12 små ord. Två.'
    yield { name: `language ${language}`, text, options: { language } }
    if (!['zh', 'ja', 'ko', 'de'].includes(language)) continue
    yield { name: `language ${language}, streamed`, text: [...text], stream: true, options: { language } }
    yield { name: `language ${language}, normalize: false`, text, options: { language, normalize: false } }
    const unbroken = text.replace(/\p{P}/gu, '').repeat(20)
    yield { name: `language ${language}, over the limit`, text: unbroken, options: { language } }
  }
  yield { name: 'Chinese with no language', text: LANGUAGES.zh }
  if (options.includes('kanjiDictionary') && languages.includes('ja'))
    yield { name: 'a kanji dictionary', text: LANGUAGES.ja, options: { language: 'ja', kanjiDictionary: KANJI } }
}

/**
 * @param {ModelInfo} info
 * @returns {Generator<Case>}
 */
function* optionCases({ options }) {
  for (const [option, values] of Object.entries(OPTIONS)) {
    if (!options.includes(option)) continue
    for (const value of values) yield { name: `${option} ${value}`, text: SHORT, options: { [option]: value } }
  }
  if (options.includes('guidance')) {
    const instruction = options.includes('instruction') ? { instruction: 'Slowly.' } : {}
    for (const guidance of [0, 3])
      yield { name: `guidance ${guidance}`, text: SHORT, options: { guidance, ...instruction } }
  }
  if (options.includes('maxFrames')) {
    yield { name: 'the default maxFrames', text: 'Hi.', options: { maxFrames: undefined } }
    yield { name: 'a stream of many frames', text: 'Hi there. Go on.', stream: true, options: { maxFrames: 70 } }
  }
  if (options.includes('phonemes')) {
    yield { name: 'phonemes', text: PHONEMES, options: { phonemes: true } }
    yield { name: 'streamed phonemes', text: [...PHONEMES], stream: true, options: { phonemes: true, speed: 1.2 } }
  }
}

/**
 * @param {ModelInfo} info
 * @param {Model} model
 * @returns {Generator<Case>}
 */
function* voiceCases(info, { voices = [...info.voices], clip }) {
  const [first, last] = [voices[0], voices[voices.length - 1]]
  if (voices.length > 1) {
    yield { name: 'another voice', text: LANGUAGES.en, options: { voice: last } }
    const voice = { [first]: 1, [last]: 2 }
    yield { name: 'a blend', text: LANGUAGES.en, options: { voice }, isRefused: info.family !== 'kokoro' }
  }
  const reference = { audio: clip, text: 'The words of the clip.' }
  const isRefused = !info.options.includes('reference')
  yield { name: 'a reference', text: SHORT, options: { reference }, isRefused }
  yield { name: 'a created voice', text: MIXED, clone: reference, isRefused }
  yield { name: 'a created voice, streamed', text: MIXED, clone: reference, stream: true, isRefused }
}

/**
 * @param {ModelInfo} info
 * @param {Model} model
 * @returns {Case[]}
 */
function casesFor(info, model) {
  const refused = Object.entries(REFUSED).map(
    ([name, [text, options]]) => /** @type {Case} */ ({ name, text, options, isRefused: true }),
  )
  // Random weights never end a sentence.
  const usual = { seed: 1, voice: model.voices?.[0], ...(info.options.includes('maxFrames') && { maxFrames: 6 }) }
  return [...textCases(), ...languageCases(info), ...optionCases(info), ...voiceCases(info, model), ...refused].map(
    (each) => ({ ...each, options: { ...usual, ...each.options } }),
  )
}

/**
 * Other ways to load a model, each of which speaks one case. Miniatures alone are quantized, which saves minutes.
 * @param {Model} model
 * @returns {import('../../index').LoadOptions[]}
 */
function otherLoads({ isMiniature }) {
  /** @type {import('../../index').LoadOptions[]} */
  const precisions = [{ quantization: 'f32' }, { quantization: 'q4_k' }, { quantization: 'q8_0', fastMath: true }]
  return [{ threads: 2, memoryMode: 'low_cpu_ram' }, { fastMath: true }, ...(isMiniature ? precisions : [])]
}

module.exports = { casesFor, otherLoads }
