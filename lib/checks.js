'use strict'
// Argument checks. Each takes a value and its name, and returns the value as the addon wants it or throws.

const { unpacked } = require('./asar')
const { BreezeError } = require('./errors')
const { checkLimit } = require('./limits')

/**
 * @template [T=unknown]
 * @typedef {(value: unknown, name: string) => T} Check
 */

/**
 * @param {string} name
 * @param {string} expected
 * @param {unknown} value
 */
function invalid(name, expected, value) {
  const shown = typeof value === 'string' ? JSON.stringify(value.slice(0, 40)) : describe(value)
  return new BreezeError('ERR_INVALID_OPTION', `${name} must be ${expected}, not ${shown}`)
}

/** @param {unknown} value */
function describe(value) {
  if (typeof value === 'function') return 'a function'
  return typeof value === 'object' && value !== null ? `a value of type ${typeName(value)}` : String(value)
}

/**
 * Unlike `instanceof`, this holds for values from another context, as in Jest or Electron.
 * @param {unknown} value
 */
function typeName(value) {
  return Object.prototype.toString.call(value).slice('[object '.length, -1)
}

/** @type {Check<Record<string, unknown>>} */
function record(value, name) {
  if (typeName(value) !== 'Object') throw invalid(name, 'an object', value)
  return /** @type {Record<string, unknown>} */ (value)
}

/** @type {Check<boolean>} */
function boolean(value, name) {
  if (typeof value !== 'boolean') throw invalid(name, 'true or false', value)
  return value
}

/** @type {Check<string>} */
function text(value, name) {
  if (typeof value !== 'string') throw invalid(name, 'a string', value)
  checkLimit('optionCharacters', value.length, `characters for ${name}`)
  // JSON would keep a lone surrogate, which no Rust string can hold.
  return value.replace(/[\ud800-\udfff]/gu, '\ufffd')
}

/** @type {Check<string>} */
function nonEmpty(value, name) {
  if (value === '' || (typeof value === 'string' && value.includes('\0')))
    throw invalid(name, 'a name or a path', value)
  return text(value, name)
}

/** @type {Check<string>} */
function path(value, name) {
  const { protocol, host, pathname } = /** @type {Partial<URL>} */ (Object(value))
  if (protocol !== 'file:' || pathname === undefined) return unpacked(nonEmpty(value, name))
  let local
  try {
    local = decodeURIComponent(pathname).replace(/^\/(?=[a-z]:)/i, '')
  } catch {
    throw invalid(name, 'a file: URL whose % escapes are UTF-8, as pathToFileURL makes', String(value))
  }
  return unpacked(nonEmpty(host ? `//${host}${local}` : local, name))
}

/**
 * @param {number} least
 * @param {number} most
 * @returns {Check<number>}
 */
function number(least, most) {
  return (value, name) => {
    if (typeof value === 'number' && value >= least && value <= most) return value
    throw invalid(name, `a number from ${least} to ${most}`, value)
  }
}

/**
 * @param {number} least
 * @param {number} most
 * @returns {Check<number>}
 */
function integer(least, most) {
  return (value, name) => {
    if (typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most) return value
    throw invalid(name, `a whole number from ${least} to ${most}`, value)
  }
}

module.exports = { boolean, integer, invalid, nonEmpty, number, path, record, text, typeName }
