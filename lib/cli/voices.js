'use strict'

const { inspect } = require('../..')
const { PREPARING } = require('../options/declarations')
const { fetchOperand } = require('./model')

/** @type {import('./commands').Command<Pick<import('../../index').ModelInfo, 'family' | 'voices' | 'languages'>>} */
module.exports = {
  summary: "List a model's voices, the default first",
  operands: ['[MODEL]'],
  options: PREPARING,
  examples: ['', 'model.gguf --json'],
  async run(invocation) {
    const { family, voices, languages } = (await fetchOperand(invocation, inspect)).info
    return { family, voices, languages }
  },
  describe: ({ family, voices }) => voices.join('\n') || `${family} has no named voices`,
}
