'use strict'
// What large requests cost their host: memory, and stalls of the event loop. Each case runs in a fresh process.

const fs = require('node:fs')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')

const { Engine } = require('../../index')
const { run } = require('../../scripts/run')
const { withScratch } = require('../scratch')
const { markdownTable, megabytes } = require('../table')

const SENTENCE = 'The quick brown fox jumps over the lazy dog. '
const MINUTE = '<break time="60s"/>'

/** @typedef {{ memoryBudget?: string, act: (engine: Engine, scratch: string) => Promise<unknown> }} Case */

/** @type {Record<string, Case>} */
const CASES = {
  'Four hours of pauses, which is refused': {
    act: (engine) => engine.synthesize(MINUTE.repeat(250)).catch(() => {}),
  },
  'Twenty minutes of speech (106 MB), made and saved': {
    act: async (engine, scratch) => (await engine.synthesize(SENTENCE.repeat(450))).save(path.join(scratch, 'a.wav')),
  },
  'Two hours of mostly pauses, made and saved': {
    act: async (engine, scratch) =>
      (await engine.synthesize(`Hello. ${MINUTE}`.repeat(120))).save(path.join(scratch, 'a.wav')),
  },
  '1,000 requests of 90,000 characters with 1,000 pronunciations, under a budget of 70 MB': {
    memoryBudget: '70MB',
    async act(engine) {
      const pronunciations = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`word${n}`, `number ${n}`]))
      const text = SENTENCE.repeat(2000)
      const requests = []
      for (; requests.length < 1000; await sleep(1))
        requests.push(engine.synthesize(text, { pronunciations }).catch(() => {}))
      await sleep(10_000)
      engine.cancel()
      await Promise.all(requests)
    },
  },
}

/**
 * Prints the case's peak above the level before loading, and its longest stall.
 * @param {string} model
 * @param {Case} measured
 * @param {string} scratch
 */
async function measureHere(model, { memoryBudget, act }, scratch) {
  const before = process.memoryUsage.rss()
  const engine = await Engine.load({ model, device: 'cpu', memoryBudget })
  let [last, stall] = [performance.now(), 0]
  const ticking = setInterval(() => ([last, stall] = [performance.now(), Math.max(stall, performance.now() - last)]), 1)
  await act(engine, scratch)
  await sleep(5)
  clearInterval(ticking)
  fs.writeSync(1, JSON.stringify([megabytes(process.resourceUsage().maxRSS * 1024 - before), `${stall.toFixed(0)} ms`]))
  await engine.dispose()
}

/** @param {string} model */
async function measureMemory(model) {
  const measure = (/** @type {string} */ label) => run(process.execPath, [__filename, model, label], { capture: true })
  const rows = Object.keys(CASES).map((label) => [label, ...JSON.parse(measure(label))])
  return markdownTable(['Case', 'Peak memory', 'Longest stall of the event loop'], rows)
}

if (require.main === module) withScratch((scratch) => measureHere(process.argv[2], CASES[process.argv[3]], scratch))

module.exports = { measureMemory }
