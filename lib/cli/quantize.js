'use strict'

const { statSync } = require('node:fs')
const { quantize } = require('../..')
const { BUDGETING } = require('./flags')
const format = require('./format')

/** @import { QuantizationType } from '../../index' */

/** @type {import('./commands').Command<{ path: string, bytes: number, warnings: string[] }>} */
module.exports = {
  summary: 'Write a smaller copy of a GGUF file, as f16, q8_0, q6_k, q4_k, q3_k or q2_k',
  operands: ['INPUT', 'OUTPUT', 'TYPE'],
  flags: {
    depth: { value: 'TYPE', help: 'Another type for the depth decoder, where the model has one' },
    ...BUDGETING,
  },
  examples: ['model.gguf small.gguf q4_k --depth q8_0'],
  async run({ operands: [input, output, type], options: { depth, memoryBudget }, terminal, watchers }) {
    const { warnings } = await quantize(input, output, {
      type: /** @type {QuantizationType} */ (type),
      depth,
      memoryBudget,
      ...watchers,
    })
    for (const warning of warnings) terminal.warn(warning)
    return { path: output, bytes: statSync(output).size, warnings }
  },
  describe: ({ path, bytes }) => `Wrote ${path} (${format.bytes(bytes)})`,
}
