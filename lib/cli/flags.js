'use strict'
// Declared options as flags: `topK` is `--top-k`. Here their values only get their types, and the API checks them.

const { alternatives } = require('../options/types')
const { syntaxOf } = require('./values')

/**
 * @import { Option, Options } from '../options/declarations'
 * @import { Syntax } from './values'
 *
 * @typedef {object} FlagParts
 * @property {string} name Without the dashes.
 * @property {string} [short]
 * @property {string} help With the range and the default.
 * @property {string} option The option that it sets.
 * @property {string} [field] The part of the option that it sets, if that is an object.
 * @property {boolean} [required] The option's other flags cannot go without it.
 *
 * @typedef {FlagParts & Syntax} Flag
 */

/**
 * An object has a flag for each field: its own name for the required one, and as in `--reference-text` for the others.
 * @param {Options} declared
 * @returns {Flag[]}
 */
function flagsOf(declared) {
  return Object.entries(declared).flatMap(([option, declaration]) => {
    const name = dashed(option)
    const { type, fields = {}, whenFalse } = declaration
    const own =
      type === 'object'
        ? Object.entries(fields).flatMap(([field, part]) =>
            flagOf(part.required ? name : `${name}-${dashed(field)}`, part).map((flag) => ({ ...flag, field })),
          )
        : flagOf(name, declaration)
    const off = whenFalse ? [{ name: `no-${name}`, help: whenFalse, parse: () => false }] : []
    return [...own, ...off].map((flag) => ({ ...flag, option }))
  })
}

/**
 * @param {string} usualName
 * @param {Option} declaration
 * @returns {(Omit<FlagParts, 'option'> & Syntax)[]} None for what cannot be typed, such as a callback.
 */
function flagOf(usualName, declaration) {
  const syntax = syntaxOf(declaration)
  if (syntax === undefined || declaration.flag === false) return []
  const { name = usualName, short, negated } = declaration.flag ?? {}
  if (negated) return [{ name: `no-${name}`, short, help: negated, parse: () => false }]
  const notes = [syntax.note, allowed(declaration), defaultOf(declaration)].filter(Boolean).join('; ')
  const help = notes ? `${declaration.help} (${notes})` : declaration.help
  return [{ ...syntax, name, short, help, required: declaration.required }]
}

/** @param {string} name */
function dashed(name) {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)
}

/** @param {Option} declaration */
function allowed({ range, choices }) {
  if (range) return range[1] === Number.MAX_SAFE_INTEGER ? `from ${range[0]}` : range.join(' to ')
  return choices && alternatives(choices)
}

/** @param {Option} declaration */
function defaultOf(declaration) {
  const shown = declaration.default ?? declaration.defaultNote
  return shown === undefined ? undefined : `default: ${shown}`
}

/**
 * The flags that set some of the options, as they are typed.
 * @param {Options} declared
 * @param {readonly string[]} names
 */
function flagNames(declared, names) {
  const flags = flagsOf(declared)
  return names.flatMap((name) => flags.filter(({ option }) => option === name).map((flag) => `--${flag.name}`))
}

/**
 * The options that belong to one table.
 * @param {Record<string, any>} options
 * @param {Options} declared
 */
function pick(options, declared) {
  return Object.fromEntries(Object.entries(options).filter(([name]) => Object.hasOwn(declared, name)))
}

/**
 * A table without the option that a command takes as an operand.
 * @param {Options} declared
 * @param {string} operand
 * @returns {Options}
 */
function without(declared, operand) {
  return Object.fromEntries(Object.entries(declared).filter(([name]) => name !== operand))
}

module.exports = { flagNames, flagsOf, pick, without }
