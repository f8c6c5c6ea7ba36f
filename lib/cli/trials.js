'use strict'
// What `check` has a model say, and what its speech must then be like.

const { FRAME, SAMPLE_RATE, agreement, measure } = require('./acoustics')

/**
 * @import { Engine, SpeechOptions } from '../../index'
 * @typedef {{ name: string, passed: boolean, detail: string }} Finding
 * @typedef {ReturnType<typeof measure> & { samples: Float32Array, warnings: string[] }} Take
 */

/** The first has no hissing sound in it, and the second is full of them. */
const ENGLISH = [
  'Mary, our lawyer, will remain in Rome all year, alone in a narrow yellow room.',
  'Since Sunday, six sisters sell fresh sausages, sweets and spices at the seaside.',
]
/** Numbers are read in the voice's own language. */
const ANY_LANGUAGE = ['127, 64, 395, 18.', '2583, 76, 941.']
/** Of either text. */
const [SHORTEST_SECONDS, LONGEST_SECONDS] = [2, 10]
/** Ends a model that would not stop: 12 s of Chatterbox, and 24 s of Breeze. */
const MOST_FRAMES = 300

/** @type {(engine: Engine, options: SpeechOptions) => Promise<boolean>} */
async function speaksEnglish(engine, options) {
  const [{ language }] = await engine.preview(ENGLISH[0], options)
  return /^en\b/i.test(language ?? '')
}

/**
 * The model's own sound, with none of the engine's pauses or levelling to hide a fault.
 * @type {(engine: Engine, text: string, options: SpeechOptions) => Promise<Take>}
 */
async function record(engine, text, options) {
  const limit = engine.info.options.includes('maxFrames') ? { maxFrames: MOST_FRAMES } : {}
  const own = { seed: 1, sampleRate: SAMPLE_RATE, pauses: false, loudness: false }
  const { samples, warnings } = await engine.synthesize(text, { ...own, ...limit, ...options })
  return { ...measure(samples.length < FRAME ? new Float32Array(FRAME) : samples), samples, warnings }
}

/** @type {(share: number) => string} */
const percent = (share) => `${Math.round(100 * share)}%`

/** @type {Record<string, (take: Take) => [passed: boolean, detail: string]>} */
const OF_EACH_TAKE = {
  length: ({ seconds }) => [seconds > SHORTEST_SECONDS && seconds < LONGEST_SECONDS, `${seconds.toFixed(1)} s`],
  level: ({ level, clipped }) => [
    level > -40 && level < -6 && clipped < 0.002,
    `${level.toFixed()} dB${clipped < 0.002 ? '' : ', clipped'}`,
  ],
  pauses: ({ pauseDepth }) => [pauseDepth > 25, `${pauseDepth.toFixed()} dB deep`],
  vowels: ({ pitched }) => [pitched > 0.5, `${percent(pitched)} pitched`],
  stop: ({ endDepth, warnings }) => [
    endDepth > 20 && warnings.length === 0,
    warnings[0] ?? `falls by ${endDepth.toFixed()} dB`,
  ],
}

/** @type {(engine: Engine, options: SpeechOptions) => Promise<Finding[]>} */
async function listenTo(engine, options) {
  const [isEnglish, takes] = [await speaksEnglish(engine, options), /** @type {Take[]} */ ([])]
  for (const text of isEnglish ? ENGLISH : ANY_LANGUAGE) takes.push(await record(engine, text, options))
  const findings = Object.entries(OF_EACH_TAKE).map(([name, judge]) => {
    const results = takes.map(judge)
    const details = new Set(results.map(([, detail]) => detail))
    return { name, passed: results.every(([passed]) => passed), detail: [...details].join('; ') }
  })
  if (!isEnglish) return findings
  const [smooth, rough] = takes.map(({ hissing }) => hissing)
  const detail = `${percent(rough)} hiss where the text has it, ${percent(smooth)} where it has none`
  // A breathy voice hisses a little in any text.
  return [...findings, { name: 'consonants', passed: rough > 1.5 * smooth + 0.08, detail }]
}

/** @type {(engine: Engine, options: SpeechOptions) => Promise<Take>} With no randomness, to compare devices by. */
async function recordPlainly(engine, options) {
  const [text] = (await speaksEnglish(engine, options)) ? ENGLISH : ANY_LANGUAGE
  return record(engine, text, { ...options, temperature: 0 })
}

/**
 * Rounding may change a token or a duration, and then all the samples after it. So those need not agree, but the two
 * must be speech of the same kind.
 * @type {(onGpu: Take, onCpu: Take) => Finding}
 */
function compareDevices(onGpu, onCpu) {
  const passed =
    Math.abs(onGpu.seconds / onCpu.seconds - 1) < 0.25 &&
    Math.abs(onGpu.level - onCpu.level) < 4 &&
    Math.abs(onGpu.pitched - onCpu.pitched) < 0.2
  const summary = (/** @type {Take} */ { seconds, level, pitched }) =>
    `${seconds.toFixed(1)} s, ${level.toFixed()} dB, ${percent(pitched)} pitched`
  const samples = `the samples agree to ${agreement(onCpu.samples, onGpu.samples).toFixed()} dB`
  return { name: 'GPU', passed, detail: `${summary(onGpu)}; on the CPU ${summary(onCpu)}; ${samples}` }
}

module.exports = { compareDevices, listenTo, recordPlainly }
