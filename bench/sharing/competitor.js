'use strict'
// A process of cores.js. Given a model and thread counts, it speaks when told to. Given nothing, it is a busy loop.

const { Engine } = require('../../index')

const TEXT = 'The quick brown fox jumps over the lazy dog, and then it rests in the shade.'

/** @param {string[]} parameters */
async function main([model, ...settings]) {
  process.on('disconnect', () => process.exit())
  if (model === undefined) return process.send?.('ready', spin)
  const engines = new Map()
  for (const setting of settings) {
    engines.set(setting, await Engine.load({ model, device: 'cpu', threads: Number(setting) || undefined }))
    await engines.get(setting).synthesize(TEXT)
  }
  process.on('message', async (/** @type {{ threads: string, seconds: number }} */ { threads, seconds }) => {
    const start = performance.now()
    let spoken = 0
    while (performance.now() - start < seconds * 1000) spoken += (await engines.get(threads).synthesize(TEXT)).duration
    process.send?.((1000 * spoken) / (performance.now() - start))
  })
  process.send?.('ready')
}

/** It looks up once a second, to see whether its parent has gone. */
function spin() {
  for (const end = Date.now() + 1000; Date.now() < end;);
  setImmediate(spin)
}

void main(process.argv.slice(2))
