'use strict'

const { parseArgs } = require('node:util')
const { flagsOf } = require('./flags')
const { usageError } = require('./usage')

/**
 * @import { Options } from '../options/declarations'
 * @import { Command } from './commands'
 * @import { Flag } from './flags'
 */

/** @type {Options} */
const COMMON = {
  json: { type: 'boolean', help: 'Print the result, or the error, as JSON' },
  quiet: { type: 'boolean', help: 'Show no progress', flag: { short: 'q' } },
  help: { type: 'boolean', help: 'Show this help', flag: { short: 'h' } },
}

/** @param {Command} command */
function commandFlags(command) {
  return flagsOf({ ...command.options, ...COMMON })
}

/**
 * @param {Command} command
 * @param {string[]} words
 */
function parseArguments(command, words) {
  const flags = commandFlags(command)
  const { values, positionals } = parseWords(flags, words)
  const given = flags.filter(({ name }) => values[name] !== undefined)
  /** @type {Record<string, any>} */
  const options = {}
  for (const { name, option, field, parse } of given) {
    const value = parse ? parse(values[name], `--${name}`) : values[name]
    options[option] = field === undefined ? value : { ...options[option], [field]: value }
  }
  if (!options.help) {
    checkOperands(command.operands, positionals)
    checkRequiredFields(flags, given)
  }
  return { operands: positionals, options }
}

/**
 * @param {Flag[]} flags
 * @param {string[]} words
 * @returns {{ values: Record<string, unknown>, positionals: string[] }}
 */
function parseWords(flags, words) {
  const options = flags.map(({ name, value, short, multiple = false }) => [
    name,
    { type: value ? 'string' : 'boolean', multiple, ...(short && { short }) },
  ])
  try {
    return parseArgs({
      args: withNegativeValues(flags, words),
      allowPositionals: true,
      options: Object.fromEntries(options),
    })
  } catch (error) {
    throw usageError(/** @type {Error} */ (error).message.replaceAll('\n', ' '))
  }
}

/**
 * `parseArgs` takes the -16 of `--loudness -16` for a flag, unless an equals sign joins them.
 * @param {Flag[]} flags
 * @param {string[]} words
 */
function withNegativeValues(flags, words) {
  const end = words.includes('--') ? words.indexOf('--') : words.length
  const joinsNext = (/** @type {number} */ index) =>
    index < end &&
    /^-[\d.]+$/.test(words[index + 1] ?? '') &&
    flags.some(({ name, value }) => value && words[index] === `--${name}`)
  return words.flatMap((word, index) =>
    joinsNext(index) ? `${word}=${words[index + 1]}` : joinsNext(index - 1) ? [] : word,
  )
}

/**
 * @param {Flag[]} flags
 * @param {Flag[]} given
 */
function checkRequiredFields(flags, given) {
  for (const { name, option } of given) {
    const missing = flags.find((flag) => flag.option === option && flag.required && !given.includes(flag))
    if (missing) throw usageError(`--${name} needs --${missing.name}`)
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

module.exports = { commandFlags, parseArguments }
