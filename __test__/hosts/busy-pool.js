'use strict'
// How long file operations, one after another, wait for libuv's pool behind 100 requests.

const fs = require('node:fs/promises')
const { Engine } = require('../..')
const { run } = require('./runtime')

run(async (model) => {
  const engine = await Engine.load({ model, device: 'cpu', threads: 1 })
  const text = 'A request that takes a good many slices. '.repeat(1000)
  const requests = Promise.allSettled(Array.from({ length: 100 }, () => engine.synthesize(text)))
  const waits = []
  while (waits.length < 51) {
    const start = performance.now()
    await fs.stat(__filename)
    waits.push(performance.now() - start)
  }
  await engine.dispose()
  const unfinished = (await requests).filter(({ reason }) => reason?.code === 'ERR_DISPOSED').length
  return { median: waits.sort((a, b) => a - b)[25], unfinished }
})
