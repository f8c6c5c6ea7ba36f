'use strict'
// Holds what a caller gave to a table of declarations.

const check = require('../checks')
const { BreezeError } = require('../errors')
const { TYPES } = require('./types')

/** @import { Option, Options } from './declarations' */

/**
 * Checks every option that is given, and fills in the declared defaults. `undefined` and `null` count as not given.
 * @param {unknown} given
 * @param {Options} declared
 * @param {string} taker Who takes the options, for messages.
 * @returns {Record<string, any>} The values as the addon wants them.
 */
function checkOptions(given, declared, taker) {
  /** @type {Record<string, unknown>} */
  const checked = {}
  for (const [name, value] of Object.entries(check.record(given ?? {}, `The options of ${taker}`))) {
    if (value === undefined || value === null) continue
    if (!Object.hasOwn(declared, name)) {
      const known = Object.keys(declared).join(', ')
      throw new BreezeError('ERR_INVALID_OPTION', `${taker} has no option '${name}'. It takes: ${known}`)
    }
    checked[name] = checkValue(value, name, declared[name])
  }
  for (const [name, option] of Object.entries(declared)) {
    if (Object.hasOwn(checked, name)) continue
    if (option.required) throw new BreezeError('ERR_INVALID_OPTION', `${taker} needs the option '${name}'`)
    if (option.default !== undefined) checked[name] = option.default
  }
  return checked
}

/**
 * @param {unknown} value
 * @param {string} name
 * @param {Option} option
 * @returns {unknown}
 */
function checkValue(value, name, option) {
  if (option.whenFalse && typeof value === 'boolean') return value
  if (option.fields && typeof value === 'object') return checkOptions(value, option.fields, name)
  return TYPES[option.type](value, name, option)
}

module.exports = { checkOptions }
