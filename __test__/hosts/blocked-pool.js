'use strict'
// Loads and speaks while libuv's only thread is stuck in opening a named pipe. Any work that is done all the same was
// done on the JavaScript thread, and shows in the native memory that it takes.

const fs = require('node:fs')
const { Engine, nativeMemory } = require('../..')
const { Slices, nextLoopTurn } = require('../support/slices')
const { run } = require('./runtime')

run(async (model, pipe) => {
  const slices = new Slices()

  async function withPoolBlocked(work) {
    await slices.idle()
    const [bytes, ended] = [nativeMemory().bytes, slices.ended.length]
    const reader = fs.promises.open(pipe, 'r')
    const asked = slices.more(1)
    const working = work()
    await asked
    for (let turn = 0; turn < 100; turn++) await nextLoopTurn()
    const whileBlocked = { bytes: nativeMemory().bytes - bytes, slices: slices.ended.length - ended }
    fs.closeSync(fs.openSync(pipe, 'w'))
    await (await reader).close()
    const result = await working
    await slices.idle()
    return [{ whileBlocked, takesMemory: nativeMemory().bytes > bytes }, result]
  }

  const [loading, engine] = await withPoolBlocked(() => Engine.load({ model, device: 'cpu', threads: 1 }))
  const [speaking] = await withPoolBlocked(() => engine.synthesize('Hello there.'))
  await engine.dispose()
  return { loading, speaking }
})
