'use strict'
// How a value of each type of option is written on the command line.

const { usageError } = require('./usage')

/**
 * @import { Option } from '../options/declarations'
 * @import { TypeName } from '../options/types'
 *
 * @typedef {object} Syntax
 * @property {string} [value] What the help calls the value. Without one the flag is a switch.
 * @property {(given: any, flag: string) => unknown} [parse] Without one the value stays as it is given.
 * @property {boolean} [multiple] The flag may be repeated, and `parse` gets the list.
 * @property {string} [note] For the help.
 */

/**
 * @param {string} text
 * @param {string} flag
 */
function number(text, flag) {
  if (text.trim() === '' || Number.isNaN(Number(text))) throw usageError(`${flag} takes a number, not '${text}'`)
  return Number(text)
}

/**
 * @param {string} text
 * @param {string} flag
 */
function onOrOff(text, flag) {
  if (text !== 'on' && text !== 'off') throw usageError(`${flag} takes on or off, not '${text}'`)
  return text === 'on'
}

/**
 * @param {string} text
 * @param {string} flag
 */
function booleanOrPath(text, flag) {
  return text === 'on' || text === 'off' ? onOrOff(text, flag) : text
}

/**
 * @param {string[]} texts
 * @param {string} flag
 */
function pairs(texts, flag) {
  return texts.map((text) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? []
    if (name === undefined) throw usageError(`${flag} takes NAME=VALUE, not '${text}'`)
    return [name, value]
  })
}

/**
 * @param {string} text
 * @param {string} flag
 */
function voice(text, flag) {
  if (!/^\w+=[\d.]+(,\w+=[\d.]+)*$/.test(text)) return text
  return Object.fromEntries(pairs(text.split(','), flag).map(([name, weight]) => [name, number(weight, flag)]))
}

/**
 * `undefined` for what cannot be typed, and for an object, whose fields are flags of their own.
 * @type {Record<TypeName, Syntax | undefined>}
 */
const SYNTAX = {
  amount: { value: 'SIZE' },
  boolean: {},
  booleanOrPath: { value: 'on|off|FILE', parse: booleanOrPath },
  callback: undefined,
  choice: { value: 'NAME' },
  clip: { value: 'FILE' },
  integer: { value: 'N', parse: number },
  list: { value: 'NAME', multiple: true, note: 'may be repeated' },
  name: { value: 'NAME' },
  number: { value: 'N', parse: number },
  object: undefined,
  path: { value: 'FILE' },
  respellings: {
    value: 'WORD=SOUND',
    parse: (texts, flag) => Object.fromEntries(pairs(texts, flag)),
    multiple: true,
    note: 'may be repeated',
  },
  signal: undefined,
  text: { value: 'TEXT' },
  voice: { value: 'VOICE', parse: voice, note: 'as in NAME=2,NAME=1' },
}

/**
 * @param {Option} option
 * @returns {Syntax | undefined}
 */
function syntaxOf({ type, choices, flag }) {
  const value = flag ? flag.value : undefined
  if (type === 'boolean' && value) return { value, parse: onOrOff }
  const syntax = SYNTAX[typeof choices?.[0] === 'number' ? 'number' : type]
  return syntax && { ...syntax, value: value ?? syntax.value }
}

module.exports = { syntaxOf }
