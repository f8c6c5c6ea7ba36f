'use strict'

const assert = require('node:assert/strict')
const { inspect } = require('../..')
const { modelNames } = require('../../lib/tools')
const { DEFAULT_MODEL, RUNTIMES, miniature, runHost } = require('./engines')

const NEEDS_PROC = { skip: process.platform !== 'linux' && 'It counts descriptors and threads in /proc' }
/** As `breeze-tts cycles` allows, and as much again for what terminated workers leave in the allocator. */
const MOST_GROWTH = 10e6
const MOST_HEAP_GROWTH = 1e6
/** V8 would otherwise double its room for new objects now and then, by up to 16 MB at a time. */
const NODE = [...RUNTIMES.Node, '--max-semi-space-size=1']

/** Soaks the default voice and every miniature. The last quarter of the rounds must hold no more than the second. */
async function assertSoakLevelsOff(t, { seed, seconds }) {
  const models = [(await inspect(DEFAULT_MODEL)).path]
  for (const name of modelNames()) models.push((await miniature(name)).gguf)
  const parameters = [seed, seconds, ...models].map(String)
  const { counts, levels } = await runHost(NODE, 'soak', parameters, { timeout: 1000 * (seconds + 600) })
  const quarter = Math.floor(levels.length / 4)
  const [early, late] = [levels.slice(quarter, 2 * quarter), levels.slice(-quarter)]
  const figures = Object.keys(levels[0]).map((name) => {
    const [before, after] = [early, late].map((part) => part.map((level) => level[name]))
    return [name, { early: Math.max(...before), late: Math.max(...after) }]
  })
  const { rss, heap, descriptors, threads } = Object.fromEntries(figures)
  t.diagnostic(JSON.stringify({ rounds: levels.length, counts, rss, heap, descriptors, threads }))
  for (const name of ['speak', 'stream', 'stall', 'leave', 'trim', 'dispose', 'terminate', 'stopped'])
    assert.ok(counts[name] > 0, `no ${name}`)
  assert.ok(rss.late < rss.early + MOST_GROWTH && heap.late < heap.early + MOST_HEAP_GROWTH, 'memory grew')
  assert.ok(descriptors.late <= descriptors.early && threads.late <= threads.early, 'descriptors or threads grew')
}

module.exports = { NEEDS_PROC, assertSoakLevelsOff }
