'use strict'

const { pull } = require('../..')
const { PREPARING } = require('../options/declarations')
const format = require('./format')
const { fetchOperand } = require('./model')

/** @type {import('./commands').Command<{ path: string, bytes: number, license: string, warnings: string[] }>} */
module.exports = {
  summary: 'Download and convert a model, for use offline',
  operands: ['[MODEL]'],
  options: PREPARING,
  examples: ['', 'OWNER/NAME --cache-dir models'],
  async run(invocation) {
    const { path, bytes, info, warnings } = await fetchOperand(invocation, pull)
    for (const warning of warnings) invocation.terminal.warn(warning)
    return { path, bytes, license: info.license, warnings }
  },
  describe: ({ path, bytes }) => `Ready: ${path} (${format.bytes(bytes)})`,
}
