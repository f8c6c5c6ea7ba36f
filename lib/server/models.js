'use strict'
// The models that the operator named, as they are known without being loaded.

const fs = require('node:fs')
const path = require('node:path')
const { BreezeError, Engine, catalog, inspect } = require('../..')

/**
 * @import { CatalogEntry, LoadOptions, ModelInfo, Plan } from '../../index'
 * @import { Settings } from './settings'
 * @typedef {Partial<Record<'host' | 'gpu', number>>} Memory In bytes, for the sides that have a budget.
 *
 * @typedef {object} Model
 * @property {string} id What clients call it. It is never a path.
 * @property {ModelInfo} info
 * @property {CatalogEntry[]} catalogued Its voices' languages, if it is a named model.
 * @property {LoadOptions} loading
 * @property {Memory} share Its part of the budget while it is loaded.
 */

const SIDES = /** @type {const} */ (['host', 'gpu'])
/** Among several models, each gets room for this many requests side by side, and a tenth more for what waits. */
const [CONCURRENCY, MARGIN] = [4, 1.1]

/** @param {string} given `MODEL` or `NAME=MODEL`. */
function locate(given) {
  const [, name, model = given] = (!fs.existsSync(given) && /^([\w.-]+)=(.+)$/.exec(given)) || []
  // A model's name comes before a file of that name.
  const isPath = fs.existsSync(model) && !/^[\w-]+$/.test(model)
  if (!isPath) return { id: name ?? model, model }
  return { id: name ?? path.basename(path.resolve(model)).replace(/\.(gguf|onnx)$/i, ''), model: path.resolve(model) }
}

/**
 * @param {LoadOptions} loading
 * @param {Memory} budget
 * @returns {Promise<Memory>}
 */
async function shareOf(loading, budget) {
  /** @type {Plan} */
  let plan
  try {
    plan = await Engine.plan({ ...loading, concurrency: CONCURRENCY })
  } catch (error) {
    if (Object(error).code !== 'ERR_MEMORY_BUDGET') throw error
    // It takes the whole budget, if it fits at all.
    return Engine.plan(loading).then(() => budget)
  }
  const peaks = { host: plan.peakHostBytes, gpu: plan.peakGpuBytes }
  const sides = SIDES.filter((side) => budget[side] && peaks[side] > 0)
  return Object.fromEntries(sides.map((side) => [side, Math.min(Math.ceil(peaks[side] * MARGIN), budget[side] ?? 0)]))
}

/**
 * Downloads and converts each model, so that no request waits for that, and divides the memory budget.
 * @param {Settings} settings
 * @returns {Promise<{ models: Model[], budget: Memory }>}
 */
async function prepareModels({ models: given, loading }) {
  const located = given.map(locate)
  const twice = located.find(({ id }, index) => located.findIndex((other) => other.id === id) < index)
  if (twice) throw new BreezeError('ERR_INVALID_OPTION', `Two models are called ${twice.id}. Name one: NAME=MODEL`)

  const { quantization, cacheDir, offline, memoryBudget, onProgress, signal } = loading
  const fetching = { quantization, cacheDir, offline, memoryBudget, onProgress, signal }
  /** @type {Model[]} */
  const models = []
  for (const { id, model } of located) {
    const { info } = await inspect(model, fetching)
    models.push({ id, info, catalogued: [], loading: { ...loading, model }, share: {} })
  }
  const entries = await catalog({ cacheDir, offline: true, signal })
  for (const model of models) model.catalogued = entries.filter((entry) => entry.model === model.loading.model)
  if (models.length === 1 || !(memoryBudget ?? process.env.BREEZE_MEMORY_BUDGET)) return { models, budget: {} }

  const planned = (await Engine.plan(models[0].loading)).budget
  const budget = Object.fromEntries(SIDES.flatMap((side) => (planned[side] === null ? [] : [[side, planned[side]]])))
  for (const model of models) {
    model.share = await shareOf(model.loading, budget)
    model.loading.memoryBudget = { ...budget, ...model.share }
  }
  return { models, budget }
}

module.exports = { SIDES, prepareModels }
