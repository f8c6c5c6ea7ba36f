'use strict'

const { devices } = require('../..')
const format = require('./format')

/** @type {import('./commands').Command<import('../../index').Device[]>} */
module.exports = {
  summary: 'List the devices that --device takes',
  operands: [],
  options: {},
  examples: ['--json'],
  run: async () => devices(),
  describe: (found) =>
    format.table([
      ['Name', 'Backend', 'Memory', 'Description'],
      ...found.map(({ name, backend, totalBytes, description }) => [
        name,
        backend,
        format.bytes(totalBytes),
        description,
      ]),
    ]),
}
