'use strict'

const { Engine } = require('../..')
const { PLANNING } = require('../options/declarations')
const { pick, without } = require('./flags')
const format = require('./format')

/** @import { Plan } from '../../index' */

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
  options: without(PLANNING, 'model'),
  examples: ['piper', 'model.gguf --memory-budget 1GB'],
  run({ operands: [model], options, watchers }) {
    return Engine.plan({ ...pick(options, PLANNING), model, ...watchers })
  },
  describe({ mode, peakHostBytes, peakGpuBytes, shards }) {
    const peaks = `${format.bytes(peakHostBytes)} on the host${peakGpuBytes ? ` and ${format.bytes(peakGpuBytes)} on the GPU` : ''}`
    return `${format.table([['Stage', 'Weights', 'Device', 'Shards', 'Size'], ...rows(shards)])}\n\nPeak in ${mode} mode: ${peaks}`
  },
}
