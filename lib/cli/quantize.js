'use strict'

const { statSync } = require('node:fs')
const { quantize } = require('../..')
const { QUANTIZING } = require('../options/declarations')
const { alternatives } = require('../options/types')
const { pick, without } = require('./flags')
const format = require('./format')

/** @import { QuantizationType } from '../../index' */

/** @type {import('./commands').Command<{ path: string, bytes: number, warnings: string[] }>} */
module.exports = {
  summary: `Write a smaller copy of a GGUF file, as ${alternatives(QUANTIZING.type.choices ?? [])}`,
  operands: ['INPUT', 'OUTPUT', 'TYPE'],
  options: without(QUANTIZING, 'type'),
  examples: ['model.gguf small.gguf q4_k --depth q8_0'],
  async run({ operands: [input, output, type], options, terminal, watchers }) {
    const { warnings } = await quantize(input, output, {
      type: /** @type {QuantizationType} */ (type),
      ...pick(options, QUANTIZING),
      ...watchers,
    })
    for (const warning of warnings) terminal.warn(warning)
    return { path: output, bytes: statSync(output).size, warnings }
  },
  describe: ({ path, bytes }) => `Wrote ${path} (${format.bytes(bytes)})`,
}
