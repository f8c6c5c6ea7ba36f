'use strict'
// Peak memory and speed in each mode and under budgets, beside what `Engine.plan` predicts.
//
//   npm run bench:memory -- [MODEL] [--synthetic] [--quantization Q] [--device D] [--threads N] [--characters N]
//                           [--max-frames N] [--voice V] [--speed S] [--whole] [--streams N] [--case CASE]... [--json]
//
// With `--synthetic`, MODEL is a name that stands for its real-size checkpoint with random weights. `--whole`
// synthesizes rather than streams, for a model that works in smaller passes when it streams. `--streams` speaks the
// piece that many times at once.
//
// A case is a mode, a budget (`1GB`, `gpu=2GB`), or `half` for half the standard peak. Each runs in a fresh process
// and speaks one longest piece twice; the time is the second's. Peaks are above the level before loading. On a GPU
// that level is taken after the driver has started, by speaking once with a miniature.

const { execFileSync } = require('node:child_process')
const { createHash } = require('node:crypto')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { Engine, devices, inspect } = require('..')
const format = require('../lib/cli/format')
const { writeSynthetic } = require('../tools/synthetic/index')
const { withScratch } = require('./scratch')
const { threadsInWords } = require('./table')

const MODES = ['standard', 'low_cpu_ram', 'low_gpu_vram', 'all_on']
const CLAUSE = 'the old keeper climbed the stairs every evening to light the lamp for the boats coming home and '
const STRING = /** @type {const} */ ({ type: 'string' })

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    synthetic: { type: 'boolean' },
    quantization: STRING,
    device: { ...STRING, default: 'cpu' },
    threads: STRING,
    'max-frames': STRING,
    characters: { ...STRING, default: '300' },
    voice: STRING,
    speed: STRING,
    whole: { type: 'boolean' },
    streams: { ...STRING, default: '1' },
    case: { ...STRING, multiple: true, default: [...MODES, 'half'] },
    json: { type: 'boolean' },
    child: STRING,
    file: STRING,
  },
})
const maxFrames = values['max-frames'] === undefined ? undefined : Number(values['max-frames'])
const [model = 'piper'] = positionals
const loading = {
  model: values.file,
  device: values.device,
  threads: Number(values.threads) || undefined,
}

/** @param {string} name */
function optionsOf(name) {
  const memory = MODES.includes(name) ? { memoryMode: name } : { memoryBudget: name }
  return /** @type {import('..').LoadOptions} */ ({ ...loading, ...memory })
}

/**
 * Returns the GPU's name, once its driver and libraries have taken what they keep.
 * @param {string} folder
 */
async function startDriver(folder) {
  await writeSynthetic('piper', folder, { miniature: true })
  const engine = await Engine.load({ ...loading, model: folder, cacheDir: folder })
  await engine.synthesize(CLAUSE)
  await engine.dispose()
  return engine.info.device
}

/**
 * @param {string} name
 * @param {string} scratch
 */
async function measure(name, scratch) {
  const gpu = values.device === 'cpu' ? undefined : await startDriver(scratch)
  // On the CPU the addon is not loaded yet, so that its code counts.
  const gpuFree = () => (gpu && devices().find((device) => device.name === gpu)?.freeBytes) || 0
  const [gpuBefore, hostBefore] = [gpuFree(), process.memoryUsage.rss()]
  let gpuPeak = 0
  const watching = gpu && setInterval(() => (gpuPeak = Math.max(gpuPeak, gpuBefore - gpuFree())), 2)

  const engine = await Engine.load(optionsOf(name))
  const text = CLAUSE.repeat(10).slice(0, Number(values.characters))
  const speech = { seed: 1, normalize: false, voice: values.voice, speed: Number(values.speed) || undefined, maxFrames }
  const hash = createHash('sha256')
  let [seconds, start] = [0, 0]
  const speak = async (/** @type {number} */ index) => {
    for await (const chunk of values.whole ? [engine.synthesize(text, speech)] : engine.stream(text, speech)) {
      if (index === 0) hash.update(chunk.samples)
      seconds += chunk.duration
    }
  }
  for (let round = 0; round < 2; round++) {
    ;[seconds, start] = [0, performance.now()]
    await Promise.all(Array.from({ length: Number(values.streams) }, (_, index) => speak(index)))
  }
  const secondsPerSecond = (performance.now() - start) / 1000 / seconds
  clearInterval(watching)
  const hostPeak = process.resourceUsage().maxRSS * 1024 - hostBefore
  await engine.dispose()
  return { hostPeak, gpuPeak, secondsPerSecond, samples: hash.digest('hex').slice(0, 8) }
}

/** @param {string} scratch */
async function prepare(scratch) {
  const quantization = /** @type {import('..').QuantizationType} */ (values.quantization)
  if (!values.synthetic) return inspect(model, { quantization })
  const checkpoint = path.join(scratch, 'checkpoint')
  await writeSynthetic(model, checkpoint)
  return inspect(checkpoint, { quantization, cacheDir: scratch })
}

/** @param {import('..').Plan} plan */
function stagesOnCpu({ shards }) {
  const moved = values.device === 'cpu' ? [] : shards.filter(({ device }) => device === 'CPU')
  return [...new Set(moved.map(({ name }) => name.split(' ')[0]))]
}

function describeHardware() {
  if (values.device === 'cpu')
    return `${os.cpus()[0].model}${loading.threads ? `, ${threadsInWords(loading.threads)}` : ''}`
  const gpus = devices().filter(({ type }) => type === 'gpu')
  return (gpus.find(({ name }) => name === values.device) ?? gpus[0]).description
}

/** @param {string} scratch */
async function main(scratch) {
  if (values.child) return console.log(JSON.stringify(await measure(values.child, scratch)))
  const { bytes, path: file } = await prepare(scratch)
  loading.model = file
  const rows = []
  for (const wanted of values.case) {
    const standard = rows.find((row) => row.name === 'standard')
    const half =
      values.device === 'cpu' ? `${(standard?.hostPeak ?? 0) / 2e6}MB` : `gpu=${(standard?.gpuPeak ?? 0) / 2e6}MB`
    /** @type {string} */
    const name = wanted === 'half' ? half.replace(/\.\d+/, '') : wanted
    const plan = await Engine.plan({ ...optionsOf(name), maxFrames, concurrency: Number(values.streams) }).catch(
      (error) => console.error(`${name}: ${error.message}`),
    )
    if (!plan) continue
    const child = [...process.argv.slice(1), '--child', name, '--file', file]
    const measured = JSON.parse(execFileSync(process.execPath, child, { encoding: 'utf8' }))
    rows.push({ name, hostPlan: plan.peakHostBytes, gpuPlan: plan.peakGpuBytes, onCpu: stagesOnCpu(plan), ...measured })
  }
  const hardware = describeHardware()
  if (values.json) return console.log(JSON.stringify({ model, device: values.device, hardware, bytes, rows }))
  const heading = ['Case', 'Host peak', 'planned', 'GPU peak', 'planned', 's per s', 'Samples', 'On the CPU']
  const cells = rows.map((row) => [
    row.name,
    ...[row.hostPeak, row.hostPlan, row.gpuPeak, row.gpuPlan].map((amount) => `${Math.round(amount / 1e6)} MB`),
    row.secondsPerSecond.toPrecision(3),
    row.samples,
    row.onCpu.join(', '),
  ])
  console.log(`${model} (${format.bytes(bytes)}) on ${hardware}\n${format.table([heading, ...cells])}`)
}

withScratch(main)
