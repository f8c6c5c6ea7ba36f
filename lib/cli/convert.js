'use strict'

const { resolve } = require('node:path')
const { convert, inspect } = require('../..')
const { CONVERTING } = require('../options/declarations')
const { pick } = require('./flags')
const format = require('./format')
const { usageError } = require('./usage')

/** @type {import('./commands').Command<{ path: string, bytes: number, license: string, warnings: string[] }>} */
module.exports = {
  summary: 'Convert a checkpoint (a path, a name or a hub repository) to one GGUF file',
  operands: ['SOURCE'],
  options: {
    output: { type: 'path', help: 'The GGUF file to write (required)', flag: { short: 'o' } },
    ...CONVERTING,
  },
  examples: ['checkpoint/ -o model.gguf --dtype f16'],
  async run({ operands: [source], options, terminal, watchers }) {
    const { output } = options
    if (output === undefined || output === '-') throw usageError('convert needs --output FILE')
    const { warnings } = await convert(source, output, { ...pick(options, CONVERTING), ...watchers })
    for (const warning of warnings) terminal.warn(warning)
    const { bytes, info } = await inspect(resolve(output))
    terminal.noteLicense(info)
    return { path: output, bytes, license: info.license, warnings }
  },
  describe: ({ path, bytes }) => `Wrote ${path} (${format.bytes(bytes)})`,
}
