'use strict'

const { PREPARING } = require('../options/declarations')
const format = require('./format')
const { inspectOperand } = require('./model')

/** @type {import('./commands').Command<{ path: string, bytes: number, license: string }>} */
module.exports = {
  summary: 'Download and convert a model, for use offline',
  operands: ['[MODEL]'],
  options: PREPARING,
  examples: ['', 'OWNER/NAME --cache-dir models'],
  async run(invocation) {
    const { path, bytes, info } = await inspectOperand(invocation)
    return { path, bytes, license: info.license }
  },
  describe: ({ path, bytes }) => `Ready: ${path} (${format.bytes(bytes)})`,
}
