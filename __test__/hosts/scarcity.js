'use strict'
// Loads and speaks while the system refuses threads or descriptors, on Linux.

const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const { Engine, nativeMemory } = require('../..')
const { run } = require('./runtime')

const NOBODY = 65534

const limit = (setting) => execFileSync('prlimit', [`--pid=${process.pid}`, setting])

async function speak(model, threads) {
  const engine = await Engine.load({ model, device: 'cpu', threads })
  const { samples } = await engine.synthesize('Hello there.', { seed: 1 })
  await engine.dispose()
  return { threads: engine.info.threads, samples: Buffer.from(samples.buffer).toString('base64') }
}

const SCARCITIES = {
  async threads(model) {
    const before = await speak(model, 4)
    limit('--nproc=1')
    // The limit does not bind root.
    if (process.getuid() === 0) process.setuid(NOBODY)
    const after = await speak(model, 4)
    return { threads: [before.threads, after.threads], isSame: before.samples === after.samples }
  },

  async descriptors(model) {
    nativeMemory()
    limit('--nofile=100')
    const held = []
    try {
      for (;;) held.push(fs.openSync(__filename))
    } catch {
      const { code, message } = await speak(model, 1).catch((error) => error)
      held.forEach((descriptor) => fs.closeSync(descriptor))
      return { code, message, speaksAfterwards: (await speak(model, 1)).samples.length > 0 }
    }
  },
}

run((scarcity, model) => SCARCITIES[scarcity](model))
