'use strict'

const { resolve } = require('node:path')
const { convert, inspect } = require('../..')
const { FETCHING, pick, usageError } = require('./flags')
const format = require('./format')

/** @type {import('./commands').Command<{ path: string, bytes: number, license: string }>} */
module.exports = {
  summary: 'Convert a checkpoint (a path, a name or a hub repository) to one GGUF file',
  operands: ['SOURCE'],
  flags: {
    output: { value: 'FILE', short: 'o', help: 'The GGUF file to write (required)' },
    dtype: { value: 'TYPE', help: 'f16 or f32, for the large matrices' },
    ...FETCHING,
  },
  examples: ['checkpoint/ -o model.gguf --dtype f16'],
  async run({ operands: [source], options, terminal, watchers }) {
    const { output, dtype } = options
    if (output === undefined || output === '-') throw usageError('convert needs --output FILE')
    await convert(source, output, { dtype, ...pick(options, FETCHING), ...watchers })
    const { bytes, info } = await inspect(resolve(output))
    terminal.noteLicense(info)
    return { path: output, bytes, license: info.license }
  },
  describe: ({ path, bytes }) => `Wrote ${path} (${format.bytes(bytes)})`,
}
