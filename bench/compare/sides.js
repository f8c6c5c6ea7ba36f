'use strict'
// A checkout under comparison: its processes, and a conversion cache of its own.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

const { Contender } = require('../contenders')

/** @typedef {(load: import('../../index').LoadOptions) => Contender} Side Starts a process for a model. */

/** Where the library downloads to when it has no `cacheDir`. */
function hubCache() {
  const { BREEZE_CACHE_DIR, HF_HUB_CACHE, HF_HOME, XDG_CACHE_HOME } = process.env
  if (BREEZE_CACHE_DIR) return path.resolve(BREEZE_CACHE_DIR, 'hub')
  const home = HF_HOME || path.join(XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'huggingface')
  return path.resolve(HF_HUB_CACHE || path.join(home, 'hub'))
}

/**
 * The cache starts empty, so each side runs what its own converter wrote. Only the downloads are shared.
 * @param {string} checkout
 * @param {string} scratch
 * @returns {Side}
 */
function prepareSide(checkout, scratch) {
  const cacheDir = fs.mkdtempSync(path.join(scratch, 'cache-'))
  fs.mkdirSync(hubCache(), { recursive: true })
  fs.symlinkSync(hubCache(), path.join(cacheDir, 'hub'), 'junction')
  return (load) =>
    new Contender(process.execPath, 'engine-worker.js', { checkout, options: { device: 'cpu', ...load, cacheDir } })
}

module.exports = { prepareSide }
