'use strict'

const { parseArgs } = require('node:util')
const { flagName, usageError } = require('./flags')

/**
 * @import { Command } from './commands'
 * @import { Flags } from './flags'
 */

/** @type {Flags} */
const COMMON = {
  json: { help: 'Print the result, or the error, as JSON' },
  quiet: { short: 'q', help: 'Show no progress' },
  help: { short: 'h', help: 'Show this help' },
}

/**
 * @param {Command} command
 * @param {string[]} words
 */
function parseArguments(command, words) {
  const flags = Object.entries({ ...command.flags, ...COMMON })
  const { values, positionals } = parseWords(flags, words)
  /** @type {Record<string, any>} */
  const options = {}
  for (const [name, { parse = (/** @type {unknown} */ given) => given }] of flags) {
    const given = values[flagName(name)]
    const parseOne = (/** @type {any} */ text) => parse(text, `--${flagName(name)}`)
    if (given !== undefined) options[name] = Array.isArray(given) ? given.map(parseOne) : parseOne(given)
  }
  if (!options.help) checkOperands(command.operands, positionals)
  return { operands: positionals, options }
}

/**
 * @param {[string, Flags[string]][]} flags
 * @param {string[]} words
 * @returns {{ values: Record<string, unknown>, positionals: string[] }}
 */
function parseWords(flags, words) {
  const options = flags.map(([name, { value, short, multiple = false }]) => [
    flagName(name),
    { type: value ? 'string' : 'boolean', multiple, ...(short && { short }) },
  ])
  try {
    return parseArgs({ args: words, allowPositionals: true, options: Object.fromEntries(options) })
  } catch (error) {
    throw usageError(/** @type {Error} */ (error).message.replaceAll('\n', ' '))
  }
}

/**
 * @param {string[]} names
 * @param {string[]} given
 */
function checkOperands(names, given) {
  const missing = names.slice(given.length).filter((name) => !name.startsWith('['))
  if (missing.length > 0) throw usageError(`Missing ${missing.join(' ')}`)
  if (given.length > names.length && !names.at(-1)?.includes('...'))
    throw usageError(`Unexpected argument '${given[names.length]}'`)
}

module.exports = { COMMON, parseArguments }
