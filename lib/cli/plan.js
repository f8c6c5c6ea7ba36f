'use strict'

const { Engine } = require('../..')
const { LOADING, numeric, pick } = require('./flags')
const format = require('./format')

/** @import { Plan } from '../../index' */

const loading = Object.fromEntries(Object.entries(LOADING).filter(([name]) => name !== 'model'))

/**
 * A stage's paged blocks, which are many and alike, share a row.
 * @param {Plan['shards']} shards
 */
function rows(shards) {
  /** @type {Map<string, Plan['shards']>} */
  const groups = new Map()
  for (const shard of shards) {
    const key = `${shard.resident} ${shard.name.replace(/ \d+$/, '')}`
    groups.set(key, [...(groups.get(key) ?? []), shard])
  }
  return [...groups].map(([key, group]) => [
    key.replace(/^\w+ /, ''),
    group[0].resident ? 'resident' : 'paged',
    group[0].device,
    String(group.length),
    format.bytes(group.reduce((sum, shard) => sum + shard.bytes, 0)),
  ])
}

/** @type {import('./commands').Command<Plan>} */
module.exports = {
  summary: 'Show what a model would keep in memory, without loading it',
  operands: ['MODEL'],
  flags: {
    ...loading,
    maxFrames: numeric('The frames of the longest piece'),
    concurrency: numeric('Requests that run side by side'),
  },
  examples: ['piper', 'model.gguf --memory-budget 1GB'],
  run({ operands: [model], options: { maxFrames, concurrency, ...options }, watchers }) {
    return Engine.plan({ ...pick(options, loading), model, maxFrames, concurrency, ...watchers })
  },
  describe({ mode, peakHostBytes, peakGpuBytes, shards }) {
    const peaks = `${format.bytes(peakHostBytes)} on the host${peakGpuBytes ? ` and ${format.bytes(peakGpuBytes)} on the GPU` : ''}`
    return `${format.table([['Stage', 'Weights', 'Device', 'Shards', 'Size'], ...rows(shards)])}\n\nPeak in ${mode} mode: ${peaks}`
  },
}
