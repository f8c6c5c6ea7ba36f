'use strict'
// A small program for an installed package, and what the checkout says that it must write.

const { Engine, inspect } = require('../..')
const { DEFAULT_MODEL, RUNTIMES, exactMiniatures, runHost, scratch } = require('./engines')
const { linkedProject } = require('./install')
const { assertSpeaksAlike } = require('./samples')

const TEXT = 'Hello there.'
const [IMPORT, REQUIRE] = ["import { Engine } from 'breeze-tts'", "const { Engine } = require('breeze-tts')"]

/** Code that saves speech to `file`, given `Engine`. */
function speakingTo(file, model, { device = 'cpu', bitDepth = 16 } = {}) {
  return `;
  Engine.load({ model: ${JSON.stringify(model)}, device: '${device}', threads: 1 }).then(async (engine) => {
    const audio = await engine.synthesize('${TEXT}', { seed: 1, normalize: false })
    await audio.save(${JSON.stringify(file)}, { bitDepth: ${bitDepth} })
    await engine.dispose()
  })`
}

/** The bytes of that file. */
async function expectedSpeech(model, { bitDepth = 16 } = {}) {
  const engine = await Engine.load({ model, device: 'cpu', threads: 1, cacheDir: scratch })
  const audio = await engine.synthesize(TEXT, { seed: 1, normalize: false })
  await engine.dispose()
  return audio.toWav({ bitDepth })
}

/**
 * The package in `project`, run by the command `node`, speaks as the checkout does in this Node. Gives the name of the
 * CPU module that it chose. `models` has files by their names: the default voice and every miniature, if left out.
 */
async function assertSpeaksAsHere(t, node, project, models) {
  models ??= { ...(await exactMiniatures()), 'the default voice': (await inspect(DEFAULT_MODEL)).path }
  const speak = (runtime, cwd) =>
    runHost(runtime, 'speak', ['Hi.', ...Object.values(models)], { cwd, timeout: 3_600_000 })
  const [there, here] = await Promise.all([speak(node, project), speak(RUNTIMES.Node, linkedProject())])
  Object.keys(models).forEach((name, index) => assertSpeaksAlike(t, name, there.speech[index], here.speech[index]))
  return there.variant
}

module.exports = { IMPORT, REQUIRE, TEXT, assertSpeaksAsHere, expectedSpeech, speakingTo }
