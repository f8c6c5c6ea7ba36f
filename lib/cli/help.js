'use strict'

const { description } = require('../../package.json')
const { commandFlags } = require('./arguments')
const { table } = require('./format')

/** @import { Command } from './commands' */

/** @param {Record<string, Command>} commands */
function programHelp(commands) {
  const rows = Object.entries(commands).map(([name, { summary }]) => [`  ${name}`, summary])
  return [
    description,
    'Usage: breeze-tts COMMAND [OPTIONS]',
    `Commands:\n${table(rows)}`,
    'Try:   breeze-tts say "Hello there."\nMore:  breeze-tts COMMAND --help, breeze-tts --version',
  ].join('\n\n')
}

/**
 * @param {string} name
 * @param {Command} command
 */
function commandHelp(name, command) {
  const { summary, operands, examples } = command
  const rows = commandFlags(command).map(({ name: flag, short, value = '', help }) => [
    `  ${short ? `-${short},` : '   '} --${flag} ${value}`,
    help,
  ])
  return [
    summary,
    ['Usage: breeze-tts', name, ...operands, '[OPTIONS]'].join(' '),
    `Options:\n${table(rows)}`,
    ['Examples:', ...examples.map((example) => `  breeze-tts ${name} ${example}`)].join('\n'),
  ].join('\n\n')
}

module.exports = { commandHelp, programHelp }
