'use strict'

const { catalog, inspect } = require('../..')
const { CATALOGUING, PREPARING } = require('../options/declarations')
const { pick } = require('./flags')
const format = require('./format')
const { fetchOperand } = require('./model')

/** @import { CatalogEntry, ModelInfo } from '../../index' */

/** Wider licences are cut in the table, and whole in `--json`. */
const WIDEST_LICENSE = 48

/** @param {CatalogEntry[]} entries */
function describeCatalog(entries) {
  const shorten = (/** @type {string} */ text) =>
    text.length > WIDEST_LICENSE ? `${text.slice(0, WIDEST_LICENSE - 1)}…` : text
  const rows = entries.map(({ model, voice, language, gender, bytes, license, cached }) => [
    model,
    voice ?? '',
    language,
    gender ?? '',
    bytes === null ? '' : format.bytes(bytes),
    cached ? 'yes' : '',
    shorten(license ?? 'unknown'),
  ])
  const heading = ['Model', 'Voice', 'Language', 'Gender', 'Download', 'Cached', 'Licence']
  return rows.length > 0 ? format.table([heading, ...rows]) : 'No voice was found'
}

/** @type {import('./commands').Command<Pick<ModelInfo, 'family' | 'voices' | 'languages'> | CatalogEntry[]>} */
module.exports = {
  summary: "List one model's voices, or every model's in a language",
  operands: ['[MODEL]'],
  options: {
    language: CATALOGUING.language,
    all: { type: 'boolean', help: 'List the voices of every language, and download no weights' },
    ...PREPARING,
  },
  examples: ['', '--language de', 'kokoro --all', 'model.gguf --json'],
  async run(invocation) {
    const { operands, options, watchers } = invocation
    if (options.language || options.all) {
      const entries = await catalog({ ...pick(options, CATALOGUING), signal: watchers.signal })
      return entries.filter(({ model }) => operands.every((name) => model === name || model.startsWith(`${name}/`)))
    }
    const { family, voices, languages } = (await fetchOperand(invocation, inspect)).info
    return { family, voices, languages }
  },
  describe: (result) =>
    Array.isArray(result)
      ? describeCatalog(result)
      : result.voices.join('\n') || `${result.family} has no named voices`,
}
