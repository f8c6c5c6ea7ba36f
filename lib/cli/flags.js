'use strict'
// The API's options as flags: `topK` is `--top-k`. The API checks their values; here they only get their types.

const { BreezeError } = require('../errors')

/**
 * @typedef {object} Flag
 * @property {string} help
 * @property {string} [value] What the help calls its value. Without one the flag is a switch.
 * @property {(text: string, flag: string) => unknown} [parse]
 * @property {boolean} [multiple] It may be repeated, and gives a list.
 * @property {string} [short]
 *
 * @typedef {Record<string, Flag>} Flags
 */

/** @param {string} message */
function usageError(message) {
  return new BreezeError('ERR_INVALID_OPTION', message)
}

/** @param {string} option */
function flagName(option) {
  return option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)
}

/** @type {NonNullable<Flag['parse']>} */
function number(text, flag) {
  if (text.trim() === '' || Number.isNaN(Number(text))) throw usageError(`${flag} takes a number, not '${text}'`)
  return Number(text)
}

/** @type {NonNullable<Flag['parse']>} */
function onOrOff(text, flag) {
  if (text !== 'on' && text !== 'off') throw usageError(`${flag} takes on or off, not '${text}'`)
  return text === 'on'
}

/** @type {NonNullable<Flag['parse']>} */
function switchOrPath(text, flag) {
  return text === 'on' || text === 'off' ? onOrOff(text, flag) : text
}

/**
 * @param {string} text
 * @param {string} flag
 */
function pair(text, flag) {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? []
  if (name === undefined) throw usageError(`${flag} takes NAME=VALUE, not '${text}'`)
  return [name, value]
}

/** @type {NonNullable<Flag['parse']>} */
function voice(text, flag) {
  if (!/^\w+=[\d.]+(,\w+=[\d.]+)*$/.test(text)) return text
  const parts = text.split(',').map((part) => pair(part, flag))
  return Object.fromEntries(parts.map(([name, weight]) => [name, number(weight, flag)]))
}

/**
 * @param {string} help
 * @returns {Flag}
 */
function numeric(help) {
  return { value: 'N', parse: number, help }
}

/** @type {Flags} */
const BUDGETING = {
  memoryBudget: { value: 'SIZE', help: 'The most memory to take: 800MB, or host=1GB,gpu=2GB' },
}

/** @type {Flags} */
const FETCHING = {
  cacheDir: { value: 'DIR', help: 'Where downloads and conversions are kept' },
  offline: { help: 'Never use the network' },
  ...BUDGETING,
}

/** @type {Flags} */
const PREPARING = {
  quantization: { value: 'TYPE', help: 'Convert once to f32, f16, q8_0, q6_k, q4_k, q3_k or q2_k' },
  ...FETCHING,
}

/** @type {Flags} */
const LOADING = {
  model: { value: 'MODEL', short: 'm', help: 'A name, a hub repository, a GGUF file or a checkpoint' },
  device: { value: 'NAME', help: 'auto, cpu, gpu, or a name from "breeze-tts devices"' },
  threads: numeric('CPU threads'),
  memoryMode: { value: 'MODE', help: 'standard, low_cpu_ram, low_gpu_vram or all_on' },
  fastMath: { value: 'on|off', parse: onOrOff, help: 'on takes faster kernels on the CPU, which round more' },
  sharding: { value: 'on|off', parse: onOrOff, help: 'off never pages weights: the model fits whole, or fails' },
  ...PREPARING,
}

/** @type {Flags} */
const SPEAKING = {
  voice: { value: 'VOICE', short: 'v', parse: voice, help: 'A name, a voice file, or a blend: NAME=2,NAME=1' },
  language: { value: 'CODE', short: 'l', help: "One of the model's languages" },
  speed: numeric('2 is twice as fast'),
  seed: numeric('The same seed gives the same samples'),
  temperature: numeric('How much randomness; 0 for none'),
  sampleRate: numeric('Resample to this many hertz'),
  noNormalize: { help: 'Leave numbers, abbreviations and Markdown as they are' },
  phonemes: { help: "The text is the model's own phoneme symbols" },
  pronounce: { value: 'WORD=SOUND', parse: pair, multiple: true, help: 'Respell a word; may be repeated' },
  reference: { value: 'FILE', help: 'Clone the voice in this recording' },
  referenceText: { value: 'TEXT', help: 'What is said in that recording' },
  instruction: { value: 'TEXT', help: 'Describe the voice or the delivery' },
  exaggeration: numeric('The intensity of emotion'),
  guidance: numeric('The strength of classifier-free guidance'),
  steps: numeric('Solver steps; more are slower and cleaner'),
  topK: numeric('Sample among this many likeliest tokens'),
  topP: numeric('Sample among the likeliest tokens up to this probability'),
  depthTemperature: numeric("The temperature of Breeze's depth decoder alone"),
  depthTopK: numeric("The top-k of Breeze's depth decoder alone"),
  depthTopP: numeric("The top-p of Breeze's depth decoder alone"),
  minP: numeric("Leave out tokens under this share of the likeliest one's"),
  repetitionPenalty: numeric('Above 1, makes repeated tokens less likely'),
  maxFrames: numeric('The most frames for each piece of the text'),
  watermark: { value: 'on|off|FILE', parse: switchOrPath, help: "Chatterbox's watermark, or the file of its weights" },
  kanjiDictionary: { value: 'FOLDER', help: "MeCab's IPAdic, to read Japanese kanji" },
}

/**
 * The options that belong to one table.
 * @param {Record<string, any>} options
 * @param {Flags} flags
 */
function pick(options, flags) {
  return Object.fromEntries(Object.entries(options).filter(([name]) => Object.hasOwn(flags, name)))
}

/**
 * @param {Record<string, any>} options
 * @returns {import('../../index').SpeechOptions}
 */
function speechOptions(options) {
  const { noNormalize, pronounce, reference, referenceText, ...alike } = pick(options, SPEAKING)
  if (referenceText !== undefined && reference === undefined) throw usageError('--reference-text needs --reference')
  return {
    ...alike,
    normalize: noNormalize && false,
    pronunciations: pronounce && Object.fromEntries(pronounce),
    reference: reference === undefined ? undefined : { audio: reference, text: referenceText },
  }
}

/**
 * The flags that set the API's speech options of these names.
 * @param {readonly string[]} names
 */
function speechFlags(names) {
  /** @type {Record<string, string>} */
  const renamed = { normalize: 'noNormalize', pronunciations: 'pronounce' }
  return names.filter((name) => name !== 'signal').map((name) => `--${flagName(renamed[name] ?? name)}`)
}

module.exports = {
  BUDGETING,
  FETCHING,
  LOADING,
  PREPARING,
  SPEAKING,
  flagName,
  numeric,
  pick,
  speechFlags,
  speechOptions,
  usageError,
}
