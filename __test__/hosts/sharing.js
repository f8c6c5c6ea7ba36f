'use strict'
// Opens a model that another thread is speaking with, and outlives that thread.

const { Engine, nativeMemory } = require('../..')
const { run, startSpeakingThread } = require('./runtime')

run(async (model) => {
  const open = () => Engine.load({ model, device: 'cpu', threads: 1 })
  const speak = async (engine) => (await engine.synthesize('Hello there.', { seed: 1 })).samples.join()
  const alone = await open()
  const expected = await speak(alone)
  await alone.trim()
  const weights = nativeMemory().bytes
  await alone.dispose()

  const thread = await startSpeakingThread(model, 3)
  const engine = await open()
  const together = nativeMemory()
  const beside = await speak(engine)
  await thread.terminate()
  const after = await speak(engine)
  await engine.dispose()
  return { weights, together, same: [beside === expected, after === expected], held: nativeMemory() }
})
