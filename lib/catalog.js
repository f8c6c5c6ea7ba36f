'use strict'
// What can be had, and what is in the cache.

const check = require('./checks')
const { checkOptions } = require('./options/check')
const { CATALOGUING, LOCATING, REMOVING } = require('./options/declarations')
const { runTool } = require('./tools')

/** @import { CacheOptions, CachedModel, CatalogEntry, CatalogOptions, RemoveOptions } from '../index' */

/**
 * @param {CatalogOptions} [options]
 * @returns {Promise<CatalogEntry[]>}
 */
async function catalog(options) {
  const { language, signal, ...source } = checkOptions(options, CATALOGUING, 'catalog')
  return runTool({ tool: 'catalog', source, language }, { signal })
}

const cache = Object.freeze({
  /**
   * @param {CacheOptions} [options]
   * @returns {Promise<CachedModel[]>}
   */
  async list(options) {
    const { signal, ...source } = checkOptions(options, LOCATING, 'cache.list')
    return runTool({ tool: 'listCache', source }, { signal })
  },

  /**
   * @param {string | URL} model
   * @param {RemoveOptions} [options]
   * @returns {Promise<{ bytes: number }>}
   */
  async remove(model, options) {
    const { originalsOnly = false, signal, ...place } = checkOptions(options, REMOVING, 'cache.remove')
    const source = { model: check.path(model, 'model'), ...place }
    return { bytes: await runTool({ tool: 'removeFromCache', source, originals: originalsOnly }, { signal }) }
  },
})

module.exports = { cache, catalog }
