'use strict'

const { PREPARING } = require('../options/declarations')
const { inspectOperand } = require('./model')

/** @type {import('./commands').Command<Pick<import('../../index').ModelInfo, 'family' | 'voices' | 'languages'>>} */
module.exports = {
  summary: "List a model's voices, the default first",
  operands: ['[MODEL]'],
  options: PREPARING,
  examples: ['', 'model.gguf --json'],
  async run(invocation) {
    const { family, voices, languages } = (await inspectOperand(invocation)).info
    return { family, voices, languages }
  },
  describe: ({ family, voices }) => voices.join('\n') || `${family} has no named voices`,
}
