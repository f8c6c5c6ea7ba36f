'use strict'
// node bench/breeze-frame.js [FILE.gguf...]: where the time of a Breeze frame goes, and how fast the backbone and the
// depth decoder read their weights, beside a plain sequential read of memory on as many threads. The default is a
// real-size file at Q8_0 with random weights.

const { once } = require('node:events')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { Worker } = require('node:worker_threads')

const { Engine, inspect } = require('../index.js')
const { writeSynthetic } = require('../tools/synthetic/index')
const { withScratch } = require('./scratch')

const TEXT = 'When the morning train finally left the station, the passengers opened their newspapers.'
const SECONDS_PER_FRAME = 0.08
const DEPTH_PASSES = 15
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
async function syntheticModel(cacheDir) {
  const model = path.join(cacheDir, 'checkpoint')
  await writeSynthetic('breeze', model)
  return (await inspect(model, { cacheDir, quantization: 'q8_0' })).path
}

/** @param {string} scratch */
async function main(scratch) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      device: { type: 'string', default: 'cpu' },
      threads: { type: 'string', default: '2' },
      frames: { type: 'string', default: '19' },
      guidance: { type: 'string' },
    },
  })
  const threads = Number(values.threads)
  const guided = values.guidance ? { instruction: 'A calm, low voice.', guidance: Number(values.guidance) } : {}
  const options = { seed: 1, normalize: false, ...guided }
  const bandwidth = values.device === 'cpu' ? await memoryBandwidth(threads) : undefined
  for (const model of positionals.length > 0 ? positionals : [await syntheticModel(scratch)]) {
    const engine = await Engine.load({ model, device: values.device, threads })
    await engine.synthesize(TEXT, { ...options, maxFrames: 2 })
    const { duration, timings } = await engine.synthesize(TEXT, { ...options, maxFrames: Number(values.frames) })
    await engine.dispose()
    const frames = Math.round(duration / SECONDS_PER_FRAME)
    // The first frame's pass through the backbone is part of the prompt.
    const perFrame = { backbone: timings.backbone / (frames - 1), depth: timings.depth / frames }
    const rate = (1000 * (await weightBytesPerFrame(model))) / (perFrame.backbone + perFrame.depth)
    const times = { text: timings.text, prompt: timings.prompt, ...perFrame, vocoder: timings.vocoder / frames }
    const listed = Object.entries(times).map(([stage, time]) => `${stage} ${time.toFixed(1)}`)
    const share = bandwidth ? `, ${((100 * rate) / bandwidth).toFixed(0)}% of ${(bandwidth / 1e9).toFixed(1)}` : ''
    console.log(
      `${path.basename(model)}: ${listed.join(', ')} (ms; the last three a frame). ${(rate / 1e9).toFixed(1)} GB/s${share}`,
    )
  }
}

withScratch(main)
