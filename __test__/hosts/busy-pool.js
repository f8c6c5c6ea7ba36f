'use strict'
// Counts the slices that file operations, one after another, wait for on libuv's pool behind 100 requests.

const fs = require('node:fs/promises')
const { Engine } = require('../..')
const { Slices } = require('../support/slices')
const { run } = require('./runtime')

run(async (model) => {
  const slices = new Slices()
  const engine = await Engine.load({ model, device: 'cpu', threads: 1 })
  const text = 'A request that takes a good many slices. '.repeat(1000)
  const requests = Promise.allSettled(Array.from({ length: 100 }, () => engine.synthesize(text)))
  const waits = []
  while (waits.length < 50) {
    await slices.more(1)
    const before = slices.ended.length
    await fs.stat(__filename)
    waits.push(slices.ended.length - before)
  }
  // Read now: requests that are cancelled unwind side by side.
  const { mostAtOnce } = slices
  await engine.dispose()
  const unfinished = (await requests).filter(({ reason }) => reason?.code === 'ERR_DISPOSED').length
  return { longestWait: Math.max(...waits), mostAtOnce, unfinished }
})
