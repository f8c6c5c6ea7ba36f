'use strict'
// What the commands that describe a model share.

const { inspect } = require('../..')
const { PREPARING } = require('../options/declarations')
const { modelNames } = require('../tools')
const { pick } = require('./flags')

/**
 * Fetches the model that the first operand names, or the default one.
 * @param {import('./commands').Invocation} invocation
 */
async function inspectOperand({ operands: [model = modelNames()[0]], options, terminal, watchers }) {
  const inspection = await inspect(model, { ...pick(options, PREPARING), ...watchers })
  terminal.noteLicense(inspection.info)
  return inspection
}

module.exports = { inspectOperand }
