'use strict'
// Stops requests whose clip is a pipe that nobody writes to, in each way, and exits with one still waiting.

const { Engine } = require('../..')
const { run, sleep } = require('./runtime')

run(async (model, pipe) => {
  const [engine, last] = await Promise.all([0, 1].map(() => Engine.load({ model, device: 'cpu', threads: 1 })))
  const codes = []
  for (const stop of [() => engine.cancel(), () => engine.dispose()]) {
    const cloning = engine.createVoice({ audio: pipe, text: 'Hi.' }).catch(({ code }) => codes.push(code))
    await sleep(100)
    await Promise.all([stop(), cloning])
  }
  void last.createVoice({ audio: pipe, text: 'Hi.' })
  await sleep(100)
  setImmediate(() => process.exit())
  return codes
})
