'use strict'
// This engine's side of the benchmark. Each line of standard input is a command in JSON, answered by one line.

const readline = require('node:readline')

const { outcomeOf } = require('./outcome')

/** @typedef {{ text: string, options: import('../index').SpeechOptions }} Speech */

/** @type {import('../index').Engine} */
let engine

/** @param {number} start */
const secondsSince = (start) => (performance.now() - start) / 1000

const actions = {
  /** @param {{ options: import('../index').LoadOptions, checkout?: string }} command */
  async load({ options, checkout = '..' }) {
    /** @type {import('../index')} */
    const { Engine } = require(`${checkout}/index.js`)
    const start = performance.now()
    engine = await Engine.load(options)
    return { seconds: secondsSince(start) }
  },

  info: () => engine.info,

  /** @param {import('./outcome').Request} request */
  outcome: (request) => outcomeOf(engine, request),

  /** @param {Speech} command */
  async speak({ text, options }) {
    const start = performance.now()
    const { duration, timings } = await engine.synthesize(text, options)
    const seconds = secondsSince(start)
    return { seconds, audioSeconds: duration, timings, peakBytes: process.resourceUsage().maxRSS * 1024 }
  },

  /** @param {Speech} command */
  async firstAudio({ text, options }) {
    const start = performance.now()
    for await (const chunk of engine.stream(text, options)) {
      if (chunk.samples.length > 0) return { seconds: secondsSince(start), audioSeconds: chunk.duration }
    }
    throw new Error('The text gave no audio')
  },
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const command = JSON.parse(line)
    console.log(JSON.stringify(await actions[/** @type {keyof typeof actions} */ (command.action)](command)))
  }
  await engine?.dispose()
}

main()
