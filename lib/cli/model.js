'use strict'
// What the commands share in dealing with a model.

const { PREPARING, SPEAKING } = require('../options/declarations')
const { modelNames } = require('../tools')
const { flagNames, pick } = require('./flags')
const { usageError } = require('./usage')

/** @import { InspectOptions, Inspection, ModelInfo, SpeechOptions } from '../../index' */

/**
 * Fetches the model that the first operand names, or the default one.
 * @template {Inspection} Described
 * @param {import('./commands').Invocation} invocation
 * @param {(model: string, options: InspectOptions) => Promise<Described>} fetch `inspect` or `pull`.
 */
async function fetchOperand({ operands: [model = modelNames()[0]], options, terminal, watchers }, fetch) {
  const inspection = await fetch(model, { ...pick(options, PREPARING), ...watchers })
  terminal.noteLicense(inspection.info)
  return inspection
}

/**
 * The engine would refuse these too, but by the API's names.
 * @param {SpeechOptions} speech
 * @param {ModelInfo} info
 */
function checkTaken(speech, { family, options }) {
  const refused = Object.keys(speech).filter((name) => !options.includes(name))
  const list = (/** @type {readonly string[]} */ names) => flagNames(SPEAKING, names).join(', ')
  if (refused.length > 0) throw usageError(`${family} does not take ${list(refused)}. It takes: ${list(options)}`)
}

module.exports = { checkTaken, fetchOperand }
