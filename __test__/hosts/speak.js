'use strict'
// Speaks with each model from the package in the working folder, and says which of ggml's CPU modules did it.

const { createRequire } = require('node:module')
const path = require('node:path')
const { run } = require('./runtime')

const { Engine } = createRequire(path.resolve('index.js'))('breeze-tts')

run(async (text, ...models) => {
  const speech = []
  for (const model of models) {
    const engine = await Engine.load({ model, device: 'cpu', threads: 1 })
    speech.push([...(await engine.synthesize(text, { seed: 1 })).samples])
    await engine.dispose()
  }
  const libraries = process.report.getReport().sharedObjects.join('\n')
  return { speech, variant: /ggml-cpu-([\w.]+)\.(so|dll)$/m.exec(libraries)[1] }
})
