'use strict'
// A request's fields as the library's options: `top_k` is `topK`. Which options a request may set follows from their
// declared types, so one that can name a file is never among them.

const { checkOptions } = require('../options/check')
const { ENCODING, REVOICING, SPEAKING } = require('../options/declarations')
const { Refusal, asRefusal, badRequest } = require('./errors')

/**
 * @import { EncodeOptions } from '../../index'
 * @import { Option, Options } from '../options/declarations'
 * @import { TypeName } from '../options/types'
 * @import { Model } from './models'
 * @import { Settings } from './settings'
 * @typedef {Record<string, any>} Fields
 */

/** @type {TypeName[]} */
const PLAIN_TYPES = ['boolean', 'choice', 'integer', 'name', 'number', 'respellings', 'text']
/** Where OpenAI has a name for one of our options. @type {Record<string, string>} */
const RENAMED = { instruction: 'instructions', format: 'response_format' }
/** These are refused, and not ignored, because a caller who sends one expects it to have an effect. */
const OPERATORS = { reference: 'Add the voice to the library', watermark: '', kanjiDictionary: '' }
/** What `pcm` means to OpenAI's clients. */
const PCM_RATE = 24_000

/** @type {(option: Option) => boolean} */
const isPlain = ({ type, fields = {} }) =>
  type === 'object' ? Object.values(fields).every(isPlain) : PLAIN_TYPES.includes(type)

/** @param {string} option */
const fieldName = (option) => RENAMED[option] ?? option.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)

/** @type {(declared: Options, ...left: string[]) => Options} */
const offered = (declared, ...left) =>
  Object.fromEntries(Object.entries(declared).filter(([name, option]) => isPlain(option) && !left.includes(name)))

// The encoder resamples, so that it is done once.
const SPEECH = offered(SPEAKING, 'sampleRate')
const CONVERSION = offered(REVOICING, 'sampleRate')
/** @type {Options} */
const OUTPUT = {
  ...offered(ENCODING, 'frameMs'),
  format: { ...ENCODING.format, default: 'mp3', defaultNote: undefined },
}
/** @type {Options} */
const DELIVERY = {
  streamFormat: {
    type: 'choice',
    choices: ['audio', 'sse', 'json'],
    default: 'audio',
    help: 'The audio itself, server-sent events, or one JSON object that also has the times of words',
  },
  timestamps: { type: 'boolean', help: 'With sse, also send the times of words, phonemes and marks' },
  subtitles: { type: 'choice', choices: ['srt', 'vtt'], help: 'With sse or json, end with subtitles' },
}

/**
 * Checks the fields that a table declares, under either spelling. Others are ignored, as clients send their own.
 * @param {Fields} fields
 * @param {Options} declared
 * @returns {Record<string, any>}
 */
function optionsIn(fields, declared) {
  const entries = Object.entries(declared).map(([name, option]) => {
    const field = fieldName(name)
    const value = fields[field] ?? fields[name] ?? option.default
    try {
      checkOptions({ [field]: value }, { [field]: option }, 'A request')
    } catch (error) {
      throw Object.assign(asRefusal(error), { param: field })
    }
    return [name, typeof value === 'string' && option.choices ? value.toLowerCase() : value]
  })
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}

/**
 * @param {Fields} fields
 * @param {Model} model
 * @param {Options} declared
 * @returns {{ options: Record<string, any>, warnings: string[] }}
 */
function speechOptionsIn(fields, { id, info }, declared = SPEECH) {
  for (const [name, advice] of Object.entries(OPERATORS))
    if ((fields[fieldName(name)] ?? fields[name] ?? null) !== null)
      throw badRequest(fieldName(name), `A request cannot set ${fieldName(name)}. ${advice || 'The operator can'}`)
  const { instruction, ...options } = optionsIn(fields, declared)
  const foreign = Object.keys(options).find((name) => name in SPEECH && !info.options.includes(name))
  if (foreign) throw badRequest(fieldName(foreign), `${id} does not take ${fieldName(foreign)}`)
  if (!instruction?.trim()) return { options, warnings: [] }
  // OpenAI's own tts-1 ignores them too, so clients send them to any model.
  if (!info.options.includes('instruction')) return { options, warnings: [`${id} ignores instructions`] }
  return { options: { ...options, instruction }, warnings: [] }
}

/**
 * @param {Fields} fields
 * @returns {EncodeOptions & { format: import('../../index').AudioFormat }}
 */
function encodingIn(fields) {
  const { format, ...options } = optionsIn(fields, OUTPUT)
  return { format, ...(format === 'pcm' && { sampleRate: PCM_RATE }), ...options }
}

/**
 * @param {number} characters
 * @param {Settings} settings
 */
function checkLength(characters, { maxCharacters }) {
  if (characters > maxCharacters)
    throw new Refusal(413, 'text_too_long', `The text is over the limit of ${maxCharacters} characters`, {
      param: 'input',
    })
}

/**
 * @param {unknown} text
 * @param {Settings} settings
 */
function checkText(text, settings) {
  if (typeof text !== 'string' || text === '') throw badRequest('input', 'The text must be a string, and not empty')
  checkLength(text.length, settings)
  return text
}

/**
 * @param {Uint8Array} bytes
 * @returns {Fields}
 */
function parseFields(bytes) {
  let fields
  try {
    fields = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes))
  } catch (error) {
    throw new Refusal(400, 'invalid_json', `This is not valid ${error instanceof SyntaxError ? 'JSON' : 'UTF-8'}`)
  }
  if (typeof fields === 'object' && fields !== null && !Array.isArray(fields)) return fields
  throw new Refusal(400, 'invalid_json', 'This must be a JSON object')
}

module.exports = {
  CONVERSION,
  DELIVERY,
  OUTPUT,
  PCM_RATE,
  SPEECH,
  checkLength,
  checkText,
  encodingIn,
  fieldName,
  optionsIn,
  parseFields,
  speechOptionsIn,
}
