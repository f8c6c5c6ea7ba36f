'use strict'

const { cache } = require('../..')
const { LOCATING, REMOVING } = require('../options/declarations')
const { pick } = require('./flags')
const format = require('./format')
const { usageError } = require('./usage')

/** @import { CachedModel } from '../../index' */

/** @param {CachedModel[]} models */
function describeList(models) {
  const rows = models.map(({ model, bytes, originalBytes }) => [
    model,
    format.bytes(bytes),
    originalBytes > 0 ? format.bytes(originalBytes) : '',
  ])
  return rows.length > 0 ? format.table([['Model', 'Size', 'Of that, originals'], ...rows]) : 'The cache holds no model'
}

/** @type {import('./commands').Command<CachedModel[] | { bytes: number }>} */
module.exports = {
  summary: 'List the models in the cache, or remove one',
  operands: ['[ACTION]', '[MODEL]'],
  options: REMOVING,
  examples: ['list', 'remove kokoro --originals-only', 'remove piper/en_GB-cori-high'],
  async run({ operands: [action = 'list', model], options, watchers: { signal } }) {
    if (action === 'remove' && model !== undefined) return cache.remove(model, { ...pick(options, REMOVING), signal })
    if (action === 'list' && model === undefined && !options.originalsOnly)
      return cache.list({ ...pick(options, LOCATING), signal })
    throw usageError('Use "cache list", or "cache remove MODEL"')
  },
  describe: (result) => (Array.isArray(result) ? describeList(result) : `Freed ${format.bytes(result.bytes)}`),
}
