'use strict'
// node bench/breeze-frame.js [FILE.gguf...]: where the time of a Breeze frame goes, how fast the backbone and the depth
// decoder read their weights beside a plain read of memory on as many threads, and what four requests, or the pieces of
// one long text, gain by sharing those reads. The default is a real-size model with random weights, at Q8_0 and at Q4_K.

const { once } = require('node:events')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { Worker } = require('node:worker_threads')

const { Engine, inspect, quantize } = require('../index.js')
const { writeSynthetic } = require('../tools/synthetic/index')
const { median } = require('./measure')
const { withScratch } = require('./scratch')

const TEXT = 'When the morning train finally left the station, the passengers opened their newspapers.'
const SECONDS_PER_FRAME = 0.08
const DEPTH_PASSES = 15
const ROUNDS = 3
/** For each thread: far more than any cache holds. */
const SCANNED_BYTES = 400e6
/** Looking for a byte that is not there is a vectorised read of the whole buffer. */
const SCANNER = `
  const { parentPort } = require('node:worker_threads')
  const memory = Buffer.alloc(${SCANNED_BYTES}, 1)
  parentPort.on('message', () => parentPort.postMessage(memory.indexOf(2)))`

/**
 * Bytes a second, at best.
 * @param {number} threads
 */
async function memoryBandwidth(threads) {
  const workers = Array.from({ length: threads }, () => new Worker(SCANNER, { eval: true }))
  let shortest = Infinity
  for (let round = 0; round < 12; round++) {
    const start = performance.now()
    await Promise.all(workers.map((worker) => (worker.postMessage(0), once(worker, 'message'))))
    shortest = Math.min(shortest, performance.now() - start)
  }
  await Promise.all(workers.map((worker) => worker.terminate()))
  return (threads * SCANNED_BYTES) / (shortest / 1000)
}

/**
 * Each pass of the depth decoder reads its layers and one of its heads, which are its F32 part.
 * @param {string} model
 */
async function weightBytesPerFrame(model) {
  const { backbone, depth } = Object.fromEntries((await inspect(model)).stages.map((stage) => [stage.name, stage]))
  return backbone.bytes + DEPTH_PASSES * (depth.bytes - depth.types.f32) + depth.types.f32
}

/** @param {string} cacheDir */
async function syntheticModels(cacheDir) {
  const checkpoint = path.join(cacheDir, 'checkpoint')
  await writeSynthetic('breeze', checkpoint)
  const source = (await inspect(checkpoint, { cacheDir, quantization: 'f16' })).path
  const models = []
  for (const type of /** @type {const} */ (['q8_0', 'q4_k'])) {
    models.push(path.join(cacheDir, `${type}.gguf`))
    await quantize(source, models[models.length - 1], { type, depth: type })
  }
  return models
}

/**
 * Milliseconds by stage, and the speed of four requests over that of one.
 * @param {Engine} engine
 * @param {import('../index').SpeechOptions} options
 * @returns {Promise<Record<string, number>>}
 */
async function timeRound(engine, options) {
  const { duration, timings } = await engine.synthesize(TEXT, options)
  const frames = Math.round(duration / SECONDS_PER_FRAME)
  const began = performance.now()
  await Promise.all([1, 2, 3, 4].map((seed) => engine.synthesize(TEXT, { ...options, seed })))
  const four = (4 * timings.total) / (performance.now() - began)
  // The first frame's pass through the backbone is part of the prompt.
  const perFrame = { backbone: timings.backbone / (frames - 1), depth: timings.depth / frames }
  return { text: timings.text, prompt: timings.prompt, ...perFrame, vocoder: timings.vocoder / frames, four }
}

/**
 * The speed of `synthesize`, whose pieces share their steps on the CPU, over that of a stream, whose pieces do not.
 * @param {Engine} engine
 * @param {import('../index').SpeechOptions} options
 */
async function longTextGain(engine, options) {
  const samples = Float32Array.from({ length: 96_000 }, (_, at) => 0.3 * Math.sin(at / 20) * Math.sin(at / 1000))
  const voice = await engine.createVoice({ audio: { samples, sampleRate: 24_000 }, text: 'A hum.' })
  const [text, speech] = ['The train left the station. '.repeat(8), { ...options, normalize: true, voice }]
  const began = performance.now()
  for await (const chunk of engine.stream(text, speech)) void chunk
  return (performance.now() - began) / (await engine.synthesize(text, speech)).timings.total
}

/** @param {string} scratch */
async function main(scratch) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      device: { type: 'string', default: 'cpu' },
      threads: { type: 'string', default: '1,2' },
      frames: { type: 'string', default: '30' },
      guidance: { type: 'string' },
    },
  })
  const guided = values.guidance ? { instruction: 'A calm, low voice.', guidance: Number(values.guidance) } : {}
  const options = { seed: 1, normalize: false, maxFrames: Number(values.frames), ...guided }
  for (const model of positionals.length > 0 ? positionals : await syntheticModels(scratch)) {
    for (const threads of values.threads.split(',').map(Number)) {
      const engine = await Engine.load({ model, device: values.device, threads })
      await engine.synthesize(TEXT, { ...options, maxFrames: 2 })
      /** @type {Record<string, number>[]} */
      const rounds = []
      let bandwidth = 0
      while (rounds.length < ROUNDS) {
        if (values.device === 'cpu') bandwidth = Math.max(bandwidth, await memoryBandwidth(threads))
        rounds.push(await timeRound(engine, options))
      }
      const longText = values.device === 'cpu' && threads > 1 ? await longTextGain(engine, options) : undefined
      await engine.dispose()
      const names = Object.keys(rounds[0])
      const { four, ...times } = Object.fromEntries(names.map((name) => [name, median(rounds.map((it) => it[name]))]))
      const rate = (1000 * (await weightBytesPerFrame(model))) / (times.backbone + times.depth)
      const listed = Object.entries(times).map(([stage, time]) => `${stage} ${time.toFixed(1)}`)
      const share = bandwidth ? `, ${((100 * rate) / bandwidth).toFixed(0)}% of ${(bandwidth / 1e9).toFixed(1)}` : ''
      console.log(`${path.basename(model)}, threads ${threads}: ${listed.join(', ')} (ms; the last three a frame).`)
      console.log(
        `  ${(rate / 1e9).toFixed(1)} GB/s${share}. Four requests total ${four.toFixed(2)} times one's speed.`,
      )
      if (longText) console.log(`  Eight sentences in one call are ${longText.toFixed(2)} times as fast as one by one.`)
    }
  }
}

withScratch(main)
