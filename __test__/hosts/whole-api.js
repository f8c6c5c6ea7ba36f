'use strict'
// Uses every part of the API, so that runtimes can be compared. HF_ENDPOINT names a hub that serves a checkpoint.

const { Engine, convert, devices, inspect, nativeMemory, quantize } = require('../..')
const { run } = require('./runtime')

const Controller = globalThis.AbortController ?? require('bare-abort-controller')
const failure = (promise) => promise.then(() => 'no failure').catch(({ name, code }) => `${name} ${code}`)

async function* tokens() {
  yield* ['Hello th', 'ere. Good', 'bye.']
}

run(async (folder) => {
  const [cacheDir, gguf, small] = ['cache', 'model.gguf', 'small.gguf'].map((name) => `${folder}/${name}`)
  const phases = new Set()
  const engine = await Engine.load({
    model: 'some/voice',
    device: 'cpu',
    threads: 1,
    cacheDir,
    onProgress: ({ phase }) => phases.add(phase),
  })
  const audio = await engine.synthesize('Hello there. Goodbye.', { seed: 1 })
  await audio.save(`${folder}/speech.wav`)
  let streamed = 0
  for await (const { samples } of engine.stream(tokens(), { seed: 1 })) streamed += samples.length

  const controller = new Controller()
  const long = 'On and on. '.repeat(5000)
  const aborted = failure(engine.synthesize(long, { signal: controller.signal }))
  setTimeout(() => controller.abort(), 20)
  const failures = [await aborted]
  const cancelled = failure(engine.synthesize(long))
  engine.cancel()
  failures.push(await cancelled)
  failures.push(await failure(Engine.load({ model: 'some/voice', cacheDir, signal: controller.signal })))
  failures.push(await failure(engine.synthesize(5)))
  failures.push(await failure(engine.createVoice({ audio: new URL(`file://${folder}/none.wav`) })))
  failures.push(await failure(engine.createVoice({ audio })))
  await engine.trim()
  await engine[Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')]()
  failures.push(await failure(engine.synthesize('Too late.')))

  await convert('some/voice', gguf, { cacheDir, offline: true })
  await quantize(gguf, small)
  const { stages } = await inspect(small)
  const lengths = { streamed, whole: audio.samples.length, wav: audio.toWav().length }
  return { phases: [...phases], lengths, failures, stages, device: devices()[0].name, held: nativeMemory() }
})
