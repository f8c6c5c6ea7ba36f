'use strict'
// Loads node-llama-cpp from `modules` and our engine from the working folder, in the order given. Both work at once.

const { createRequire } = require('node:module')
const path = require('node:path')
const { pathToFileURL } = require('node:url')
const { run } = require('./runtime')

const requireThere = createRequire(path.resolve('index.js'))

run(async (order, voice, languageModel, modules) => {
  const loaders = {
    async speech() {
      const engine = await requireThere('breeze-tts').Engine.load({ model: voice, device: 'cpu', threads: 1 })
      return async () => [...(await engine.synthesize('Hello there.', { seed: 1 })).samples]
    },
    async tokens() {
      const { getLlama } = await import(pathToFileURL(path.join(modules, 'node-llama-cpp', 'dist', 'index.js')))
      const llama = await getLlama({ gpu: false, build: 'never', skipDownload: true, logLevel: 'error' })
      const model = await llama.loadModel({ modelPath: languageModel })
      const context = await model.createContext({ contextSize: 64, threads: 1 })
      return async () => {
        const tokens = []
        for await (const token of context.getSequence().evaluate([1, 40, 50], { temperature: 0, yieldEogToken: true }))
          if (tokens.push(token) === 16) break
        return tokens
      }
    },
  }
  const work = []
  for (const name of order.split(',')) work.push([name, await loaders[name]()])
  const results = await Promise.all(work.map(async ([name, perform]) => [name, await perform()]))
  return Object.fromEntries(results)
})
