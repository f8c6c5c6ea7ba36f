'use strict'
// The options of the public API, and how each is checked.

const check = require('./checks')
const { checkLimit, limits } = require('./limits')
const { Voice } = require('./voice')

/** @import { Check } from './checks' */

const sampleRate = check.integer(8000, 192_000)

const WATCHING = { onProgress: check.callback, signal: check.signal }
const FETCHING = { cacheDir: check.path, offline: check.boolean, memoryBudget, ...WATCHING }
const PREPARING = { quantization: check.nonEmpty, ...FETCHING }
const LOADING = {
  model: check.path,
  device: check.nonEmpty,
  threads: check.integer(1, 256),
  memoryMode: check.nonEmpty,
  sharding: check.boolean,
  fastMath: check.boolean,
  ...PREPARING,
}

/** Every model takes these. */
const SPEAKING = {
  voice,
  language: check.nonEmpty,
  seed: check.integer(0, Number.MAX_SAFE_INTEGER),
  temperature: check.number(0, 10),
  sampleRate,
  normalize: check.boolean,
  pronunciations,
  signal: check.signal,
}

/**
 * A model names those of these that it takes.
 * @type {Record<string, Check>}
 */
const SPEAKING_BY_MODEL = {
  speed: check.number(0.1, 10),
  phonemes: check.boolean,
  steps: check.integer(1, 100),
  topK: check.integer(0, 1_000_000),
  topP: check.number(0, 1),
  depthTemperature: check.number(0, 10),
  depthTopK: check.integer(0, 1_000_000),
  depthTopP: check.number(0, 1),
  minP: check.number(0, 1),
  repetitionPenalty: check.number(0.1, 10),
  guidance: check.number(0, 100),
  exaggeration: check.number(0, 10),
  instruction: check.text,
  reference,
  watermark: (value, name) => (typeof value === 'boolean' ? value : check.path(value, name)),
  kanjiDictionary: check.path,
  maxFrames: check.integer(1, 100_000),
}

/**
 * @param {string[]} names
 * @returns {Record<string, Check>}
 */
function speechChecks(names) {
  return { ...SPEAKING, ...Object.fromEntries(names.map((name) => [name, SPEAKING_BY_MODEL[name]])) }
}

const PLANNING = { ...LOADING, maxFrames: SPEAKING_BY_MODEL.maxFrames, concurrency: check.integer(1, limits.requests) }

/** @type {Check} */
function amount(value, name) {
  return typeof value === 'string'
    ? check.nonEmpty(value, name)
    : Math.floor(check.number(1, Number.MAX_SAFE_INTEGER)(value, name))
}

/** @type {Check} */
function memoryBudget(value, name) {
  return typeof value === 'object' ? check.options(value, { host: amount, gpu: amount }, name) : amount(value, name)
}

/** @type {Check} */
function voice(value, name) {
  if (value instanceof Voice) return value
  if (check.typeName(value) !== 'Object' || 'protocol' in Object(value)) return check.path(value, name)
  const weights = Object.entries(check.record(value, name))
  const blend = weights.map(([part, weight]) => [
    check.nonEmpty(part, name),
    check.number(0, 1e6)(weight, `The weight of ${part}`),
  ])
  const audible = blend.filter(([, weight]) => weight !== 0)
  if (audible.length === 0 || audible.length > 100) throw check.invalid(name, 'a blend of 1 to 100 voices', value)
  return audible
}

/** @type {Check} */
function pronunciations(value, name) {
  const entries = Object.entries(check.record(value, name))
  checkLimit('pronunciations', entries.length, name)
  return entries.map(([word, respelling]) => [
    check.text(word, name),
    check.text(respelling, `The pronunciation of ${word}`),
  ])
}

const CLIP = { audio: clip, text: check.text, sampleRate }

/** @typedef {{ path?: string, bytes?: Uint8Array, sampleRate?: number, holdsSamples?: boolean }} Clip */

/** @type {Check<Clip>} */
function clip(value, name) {
  const { samples, sampleRate: rate } = Object(value)
  if (check.typeName(samples) === 'Float32Array')
    return { ...clip(samples, name), sampleRate: sampleRate(rate, 'sampleRate') }
  const type = check.typeName(value)
  if (!['Float32Array', 'Uint8Array', 'ArrayBuffer'].includes(type)) {
    if (typeof value === 'string' || 'protocol' in Object(value)) return { path: check.path(value, name) }
    throw check.invalid(name, "a path, an audio file's bytes, or samples", value)
  }
  const view =
    type === 'ArrayBuffer' ? new Uint8Array(/** @type {ArrayBuffer} */ (value)) : /** @type {Uint8Array} */ (value)
  checkLimit('clipBytes', view.byteLength, 'bytes for a clip')
  return { bytes: new Uint8Array(view.buffer, view.byteOffset, view.byteLength), holdsSamples: type === 'Float32Array' }
}

/** @type {Check} */
function reference(value, name) {
  return withClip(check.options(value, CLIP, name), name)
}

/**
 * @param {Record<string, any>} checked
 * @param {string} name
 */
function withClip(checked, name) {
  if (checked.audio === undefined) throw check.invalid(`The audio of ${name}`, 'a clip', undefined)
  return checked
}

/**
 * A checked reference as the addon takes it.
 * @param {Record<string, any>} reference
 * @param {number} engineRate For samples that come without a rate.
 * @returns {[json: string, bytes: Uint8Array]}
 */
function encodeReference({ audio, text, sampleRate }, engineRate) {
  const { path, bytes = new Uint8Array(0), holdsSamples } = /** @type {Clip} */ (audio)
  const rate = holdsSamples ? (audio.sampleRate ?? sampleRate ?? engineRate) : undefined
  return [JSON.stringify({ path, text, sampleRate: rate }), bytes]
}

module.exports = {
  PLANNING,
  memoryBudget,
  CLIP,
  FETCHING,
  LOADING,
  PREPARING,
  SPEAKING_BY_MODEL,
  WATCHING,
  encodeReference,
  speechChecks,
  withClip,
}
