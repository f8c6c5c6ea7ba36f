'use strict'
// Speaks 500 texts of differing lengths on one engine, and gives the most memory held during each hundred.

const { Engine, nativeMemory } = require('../..')
const { collectGarbage } = require('../support/garbage')
const { run } = require('./runtime')

const WORDS = 'we saw a small boat by the old mill and then it sank'.split(' ')

run(async (model) => {
  const engine = await Engine.load({ model, device: 'cpu', threads: 1 })
  const hundreds = Array.from({ length: 5 }, () => ({ rss: 0, native: 0 }))
  for (let index = 0; index < 500; index++) {
    const words = Array.from({ length: 1 + ((index * 7) % 23) }, (_, word) => WORDS[(index + word) % WORDS.length])
    await engine.synthesize(words.join(' '), { seed: index, speed: 1 + (index % 17) / 10 })
    if (index % 10 !== 9) continue
    collectGarbage()
    const most = hundreds[Math.floor(index / 100)]
    most.rss = Math.max(most.rss, process.memoryUsage().rss)
    most.native = Math.max(most.native, nativeMemory().bytes)
  }
  return hundreds
})
