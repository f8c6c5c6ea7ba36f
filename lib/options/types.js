'use strict'
// The types that an option can have. Each is a check, which returns the value as the addon wants it or throws.

const check = require('../checks')
const { checkLimit } = require('../limits')
const { Voice } = require('../voice')
const { clip } = require('./clip')

/**
 * @import { Option } from './declarations'
 * @typedef {(value: unknown, name: string, option: Option) => unknown} Type
 * @typedef {keyof typeof TYPES} TypeName
 */

/** @type {[number, number]} */
const ANY_NUMBER = [-Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER]
const MOST_BLENDED = 100

/** @type {Type} */
function number(value, name, { range = ANY_NUMBER }) {
  return check.number(...range)(value, name)
}

/** @type {Type} */
function integer(value, name, { range = ANY_NUMBER }) {
  return check.integer(...range)(value, name)
}

/**
 * In any letter case, as the addon reads them.
 * @type {Type}
 */
function choice(value, name, { choices = [] }) {
  if (choices.some((known) => known === (typeof value === 'string' ? value.toLowerCase() : value))) return value
  throw check.invalid(name, alternatives(choices), value)
}

/**
 * As in "a, b or c". Bare has no `Intl.ListFormat`.
 * @param {(string | number)[]} choices
 */
function alternatives(choices) {
  return choices.join(', ').replace(/, (?!.*, )/, ' or ')
}

/**
 * Bytes, or a size with its unit, which the addon reads.
 * @type {Type}
 */
function amount(value, name) {
  return typeof value === 'string'
    ? check.nonEmpty(value, name)
    : Math.floor(check.number(1, Number.MAX_SAFE_INTEGER)(value, name))
}

/** @type {Type} */
function booleanOrPath(value, name) {
  return typeof value === 'boolean' ? value : check.path(value, name)
}

/** @type {Type} */
function list(value, name) {
  if (!Array.isArray(value)) throw check.invalid(name, 'an array of strings', value)
  return value.map((item) => check.path(item, `Each of ${name}`))
}

/**
 * A blend becomes `[name, weight]` pairs.
 * @type {Type}
 */
function voice(value, name) {
  if (value instanceof Voice) return value
  if (check.typeName(value) !== 'Object' || 'protocol' in Object(value)) return check.path(value, name)
  const weights = Object.entries(check.record(value, name))
  const blend = weights.map(([part, weight]) => [
    check.nonEmpty(part, name),
    check.number(0, 1e6)(weight, `The weight of ${part}`),
  ])
  const audible = blend.filter(([, weight]) => weight !== 0)
  if (audible.length === 0 || audible.length > MOST_BLENDED)
    throw check.invalid(name, `a blend of 1 to ${MOST_BLENDED} voices`, value)
  return audible
}

/**
 * An app passes one large table with every request, and encoding it each time would fill the heap.
 * @type {WeakMap<object, { words: string[], spoken: unknown[], json: string }>}
 */
const encodedTables = new WeakMap()

/**
 * They become a JSON list of `[word, respelling]` pairs.
 * @type {Type}
 */
function respellings(value, name) {
  const table = check.record(value, name)
  const [words, known] = [Object.keys(table), encodedTables.get(table)]
  checkLimit('pronunciations', words.length, name)
  const isAsKnown = (/** @type {string} */ word, /** @type {number} */ index) =>
    word === known?.words[index] && table[word] === known.spoken[index]
  if (known?.words.length === words.length && words.every(isAsKnown)) return known.json
  const spoken = words.map((word) => table[word])
  const json = JSON.stringify(
    words.map((word, index) => [check.text(word, name), check.text(spoken[index], `The pronunciation of ${word}`)]),
  )
  encodedTables.set(table, { words, spoken, json })
  return json
}

/** @type {Type} */
function callback(value, name) {
  if (typeof value !== 'function') throw check.invalid(name, 'a function', value)
  return value
}

/** @type {Type} */
function signal(value, name) {
  const { addEventListener, removeEventListener } = Object(value)
  if (typeof addEventListener === 'function' && typeof removeEventListener === 'function' && 'aborted' in Object(value))
    return value
  throw check.invalid(name, 'an AbortSignal', value)
}

const TYPES = {
  amount,
  boolean: check.boolean,
  booleanOrPath,
  callback,
  choice,
  clip,
  integer,
  list,
  name: check.nonEmpty,
  number,
  object: check.record,
  path: check.path,
  respellings,
  signal,
  text: check.text,
  voice,
}

module.exports = { TYPES, alternatives }
