'use strict'
// The Node half of engine.py. Reads { load, requests, folder } as JSON, writes each request's samples to
// folder/INDEX.f32, and prints the rest of the results as JSON. With `clone`, it also saves a clip's voice.

const fs = require('node:fs/promises')
const path = require('node:path')
const { json } = require('node:stream/consumers')

const { Engine } = require('../index')

/** @typedef {{ text: string, recording?: string } & import('../index').SpeechOptions} Request */
/** @typedef {{ audio: string, output: string }} Clone */

async function main() {
  const { load, requests, folder, clone } =
    /** @type {{ load: import('../index').LoadOptions, requests: Request[], folder: string, clone?: Clone }} */ (
      await json(process.stdin)
    )
  const engine = await Engine.load(load)
  if (clone) await (await engine.createVoice({ audio: clone.audio })).save(clone.output)
  const results = []
  for (const [index, { text, recording, ...options }] of requests.entries()) {
    const { samples, sampleRate, words, warnings } = await (recording
      ? engine.convertVoice({ audio: recording, text }, options)
      : engine.synthesize(text, options))
    await fs.writeFile(path.join(folder, `${index}.f32`), samples)
    results.push({ sample_rate: sampleRate, words: words ?? [], warnings })
  }
  await engine.dispose()
  console.log(JSON.stringify(results))
}

main()
