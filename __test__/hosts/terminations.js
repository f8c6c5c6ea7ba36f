'use strict'
// Terminates threads while they load, preload and speak. This thread opens the addon only after the last of them.

const { run, sleep, startSpeakingThread } = require('./runtime')

run(async (model, count) => {
  for (let round = 0; round < Number(count); round++) {
    const thread = await startSpeakingThread(model, 1 + (round % 3), round % 15 === 1 ? 2 : 1)
    await sleep(round % 11)
    await thread.terminate()
  }
  const { Engine, nativeMemory } = require('../..')
  const held = nativeMemory()
  const engine = await Engine.load({ model, device: 'cpu', threads: 1 })
  return { held, speaks: (await engine.synthesize('Still here.')).duration > 0 }
})
