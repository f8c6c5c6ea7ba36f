'use strict'
// A request's speech as encoded audio, within the limit on its length.

const { encode } = require('../..')
const { Refusal, withoutPaths } = require('./errors')
const { speechOptionsIn } = require('./fields')

/**
 * @import { Audio, EncodeOptions, Engine, Sound, SpeechOptions, TextSource } from '../../index'
 * @import { Options } from '../options/declarations'
 * @import { Fields } from './fields'
 * @import { Model } from './models'
 * @import { Service } from './service'
 * @import { Work } from './work'
 *
 * @typedef {{ model: Model, options: SpeechOptions, warnings: string[] }} Plan
 * @typedef {Pick<Audio, 'text' | 'words' | 'phonemes' | 'marks' | 'captions' | 'warnings'>} Remarks
 * @typedef {{ audio: Uint8Array, remarks: Remarks[] }} Part The remarks are on this audio, or on what follows it.
 */

/** Seconds that are encoded at a time. The first are few, so that they leave early. */
const [FIRST_SLICE, SLICE] = [0.2, 1]
/** Seconds for a text with nothing to say, since players take an empty file for a broken one. */
const SILENCE = 0.1
/** Characters a second. No voice is outside these at its usual speed, and Chinese has the fewest. */
const [SLOWEST, FASTEST] = [3, 30]

/**
 * Who is to speak, and how.
 * @param {Service} service
 * @param {Fields} fields
 * @param {{ models?: Model[], declared?: Options }} [choices]
 * @returns {Promise<Plan>}
 */
async function planOf({ directory, settings }, fields, { models, declared } = {}) {
  const { model, voice } = await directory.speaker(models ?? directory.modelsCalled(fields.model), fields.voice)
  const { options, warnings } = speechOptionsIn(fields, model, declared)
  const { watermark, kanjiDictionary } = settings.speaking
  const operators = Object.entries(declared ? { watermark } : { watermark, kanjiDictionary })
  const taken = Object.fromEntries(operators.filter(([name]) => model.info.options.includes(name)))
  return { model, options: { ...options, ...taken, voice }, warnings }
}

/**
 * @param {number} seconds
 * @param {Work} work
 */
function checkSeconds(seconds, { settings: { maxSeconds } }) {
  if (seconds > maxSeconds)
    throw new Refusal(413, 'audio_too_long', `The audio would be over the limit of ${maxSeconds} seconds`)
}

/**
 * Refuses what is sure to be too long. Only a text that might be is previewed.
 * @param {Work} work
 * @param {Engine} engine
 * @param {string} text
 * @param {SpeechOptions} options
 */
async function checkDuration(work, engine, text, options) {
  const { speed = 1, pauses } = options
  const setsItsPace = /<(break|prosody)/i.test(text) || typeof pauses === 'object'
  if (!setsItsPace && text.length / SLOWEST / speed < work.settings.maxSeconds) return
  const pieces = await engine.preview(text, options)
  const rate = /<prosody/i.test(text) ? Infinity : FASTEST * speed
  const least = pieces.reduce((sum, { spoken, pause }) => sum + pause + spoken.length / rate, 0)
  checkSeconds(least, work)
}

/** @param {string[]} warnings */
const told = (warnings) => warnings.map((warning) => withoutPaths(warning, 'A part was not spoken as it was written'))

/**
 * @param {Work} work
 * @param {AsyncIterable<Audio> | Audio[]} chunks
 * @param {EncodeOptions} encoding
 * @param {string[]} warnings On the request as a whole.
 * @returns {AsyncGenerator<Part>}
 */
async function* encodedParts(work, chunks, encoding, warnings) {
  /** @type {Remarks[]} */
  const remarks = warnings.length > 0 ? [{ text: '', words: [], phonemes: [], marks: [], captions: [], warnings }] : []

  /** @returns {AsyncGenerator<Sound>} */
  async function* slices() {
    let rate = work.model?.info.sampleRate ?? 0
    for await (const { samples, sampleRate, duration, text, words, phonemes, marks, captions, warnings } of chunks) {
      checkSeconds(work.seconds + duration, work)
      if (text !== '' || words.length + marks.length + captions.length + warnings.length > 0)
        remarks.push({ text, words, phonemes, marks, captions, warnings: told(warnings) })
      rate = sampleRate
      for (let start = 0; start < samples.length;) {
        const slice = samples.subarray(start, start + Math.round(rate * (work.seconds === 0 ? FIRST_SLICE : SLICE)))
        start += slice.length
        work.seconds += slice.length / rate
        yield { samples: slice, sampleRate }
      }
    }
    if (work.seconds === 0) yield { samples: new Float32Array(Math.round(rate * SILENCE)), sampleRate: rate }
  }

  for await (const audio of encode(slices(), { ...encoding, signal: work.signal })) {
    work.noteAudio(audio.length)
    yield { audio, remarks: remarks.splice(0) }
  }
  if (remarks.length > 0) yield { audio: new Uint8Array(0), remarks }
}

/**
 * Whatever is wrong with the request is thrown before the first part.
 * @param {Work} work
 * @param {Plan} plan
 * @param {TextSource} text
 * @param {EncodeOptions} encoding
 * @returns {AsyncGenerator<Part>}
 */
async function* speak(work, { model, options: given, warnings }, text, encoding) {
  const [engine, options] = [await work.engine(model), { ...given, signal: work.signal }]
  if (typeof text === 'string') {
    work.characters = text.length
    await checkDuration(work, engine, text, options)
  }
  yield* encodedParts(work, engine.stream(text, options), encoding, warnings)
}

module.exports = { checkSeconds, encodedParts, planOf, speak, told }
