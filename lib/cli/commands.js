'use strict'

/**
 * @import { Options } from '../options/declarations'
 * @import { Terminal } from './terminal'
 *
 * @typedef {object} Invocation
 * @property {string[]} operands
 * @property {Record<string, any>} options What the flags gave, under the names and in the shapes of the API.
 * @property {Terminal} terminal
 * @property {{ signal: AbortSignal, onProgress: Terminal['onProgress'] }} watchers For every long call of the API.
 */

/**
 * @template [Result=any]
 * @typedef {object} Command
 * @property {string} summary
 * @property {string[]} operands Their names: `FILE` is required, `[MODEL]` optional, `[TEXT...]` any number.
 * @property {Options} options Its flags follow from these.
 * @property {string[]} examples Each without the program's and the command's name.
 * @property {(invocation: Invocation) => Promise<Result>} run Its result is what `--json` prints, unless it has
 *   printed its own and gives none.
 * @property {(result: Result, options: Record<string, any>) => string} describe The result, for people.
 * @property {(result: Result) => boolean} [hasFailed] Whether the result calls for an exit status of 1.
 */

/** @type {Record<string, Command>} */
module.exports = {
  say: require('./say'),
  preview: require('./preview'),
  voices: require('./voices'),
  serve: require('./serve'),
  'convert-voice': require('./convert-voice'),
  pull: require('./pull'),
  cache: require('./cache'),
  devices: require('./devices'),
  inspect: require('./inspect'),
  check: require('./check'),
  plan: require('./plan'),
  convert: require('./convert'),
  quantize: require('./quantize'),
  cycles: require('./cycles'),
}
