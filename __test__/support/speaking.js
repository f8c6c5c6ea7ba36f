'use strict'
// A small program for an installed package, and what the checkout says that it must write.

const { Engine } = require('../..')
const { scratch } = require('./engines')

const TEXT = 'Hello there.'
const [IMPORT, REQUIRE] = ["import { Engine } from 'breeze-tts'", "const { Engine } = require('breeze-tts')"]

/** Code that saves speech to `file`, given `Engine`. */
function speakingTo(file, model, { device = 'cpu', bitDepth = 16 } = {}) {
  return `;
  Engine.load({ model: ${JSON.stringify(model)}, device: '${device}', threads: 1 }).then(async (engine) => {
    const audio = await engine.synthesize('${TEXT}', { seed: 1 })
    await audio.save(${JSON.stringify(file)}, { bitDepth: ${bitDepth} })
    await engine.dispose()
  })`
}

/** The bytes of that file. */
async function expectedSpeech(model, { bitDepth = 16 } = {}) {
  const engine = await Engine.load({ model, device: 'cpu', threads: 1, cacheDir: scratch })
  const audio = await engine.synthesize(TEXT, { seed: 1 })
  await engine.dispose()
  return audio.toWav({ bitDepth })
}

module.exports = { IMPORT, REQUIRE, TEXT, expectedSpeech, speakingTo }
