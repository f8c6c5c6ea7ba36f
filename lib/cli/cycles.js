'use strict'
// The leak check: loads, speaks and disposes again and again, and watches what the process keeps.

const v8 = require('node:v8')
const { Engine, devices, nativeMemory } = require('../..')
const { checkOptions } = require('../options/check')
const { LOADING, PREPARING } = require('../options/declarations')
const { pick } = require('./flags')
const format = require('./format')
const { collectGarbage } = require('./garbage')

/**
 * @typedef {object} Phases Bytes in use.
 * @property {number} baseline Before the first load.
 * @property {number} firstSynthesis
 * @property {number} afterDispose After the first cycle.
 * @property {number} afterLast
 * @property {number} drift The most by which a later cycle's end exceeds the first's.
 *
 * @typedef {{ device: string, cycles: number, rss: Phases, gpu?: Phases, failures: string[] }} Result
 * @typedef {{ rss: number, gpus: Record<string, number> }} Usage
 */

/** @type {import('../options/declarations').Options} */
const CYCLING = {
  cycles: { type: 'integer', range: [2, Number.MAX_SAFE_INTEGER], default: 20, help: 'How many' },
}

const MOST_DRIFT = 5e6
const TEXT = 'Hello there.'

/**
 * Keeps JavaScript's own growth out of the figures: its garbage, and the megabytes that its optimising compiler takes
 * when it first runs, some cycles in.
 * @param {boolean} watchesGpus
 * @returns {() => Usage}
 */
function usageMeter(watchesGpus) {
  v8.setFlagsFromString('--no-opt')
  return () => {
    collectGarbage()
    const rss = process.memoryUsage.rss()
    const gpus = watchesGpus ? devices().filter(({ type }) => type === 'gpu') : []
    return { rss, gpus: Object.fromEntries(gpus.map((gpu) => [gpu.name, gpu.totalBytes - gpu.freeBytes])) }
  }
}

/**
 * @param {number[]} levels The baseline, the first synthesis, and then the end of each cycle.
 * @returns {Phases}
 */
function phases([baseline, firstSynthesis, afterDispose, ...later]) {
  const drift = later.reduce((most, level) => Math.max(most, level - afterDispose), 0)
  return { baseline, firstSynthesis, afterDispose, afterLast: later[later.length - 1], drift }
}

/** @type {import('./commands').Command<Result>} */
module.exports = {
  summary: 'Load, speak and dispose repeatedly, and fail if memory drifts',
  operands: ['MODEL'],
  options: {
    ...CYCLING,
    device: LOADING.device,
    threads: LOADING.threads,
    ...PREPARING,
  },
  examples: ['model.gguf --cycles 100 --device cpu'],

  async run({ operands: [model], options, terminal, watchers }) {
    const { cycles } = checkOptions(pick(options, CYCLING), CYCLING, 'cycles')
    const measure = usageMeter(options.device?.toLowerCase() !== 'cpu')
    const usages = [measure()]
    let device = ''
    for (let cycle = 0; cycle < cycles; cycle++) {
      terminal.status('Cycling', cycle / cycles, `${cycle} of ${cycles}`)
      const engine = await Engine.load({ model, ...pick(options, LOADING), ...watchers })
      try {
        device = engine.info.device
        terminal.noteLicense(engine.info)
        await engine.synthesize(TEXT, { seed: 0, signal: watchers.signal })
        if (cycle === 0) usages.push(measure())
      } finally {
        await engine.dispose()
      }
      usages.push(measure())
    }

    const rss = phases(usages.map((usage) => usage.rss))
    const gpu = device in usages[0].gpus ? phases(usages.map((usage) => usage.gpus[device])) : undefined
    const failures = Object.entries({ RSS: rss.drift, 'GPU memory': gpu?.drift ?? 0 })
      .filter(([, drift]) => drift > MOST_DRIFT)
      .map(([name, drift]) => `${name} drifted by ${format.bytes(drift)}, more than ${format.bytes(MOST_DRIFT)}`)
    const held = nativeMemory()
    if (Object.values(held).some(Boolean)) failures.push(`nativeMemory() is not zero: ${JSON.stringify(held)}`)
    if (failures.length > 0) process.exitCode = 1
    return { device, cycles, rss, gpu, failures }
  },

  describe({ device, cycles, rss, gpu, failures }) {
    const columns = gpu ? [rss, gpu] : [rss]
    /** @type {[string, (phases: Phases) => number][]} */
    const rows = [
      ['Baseline', ({ baseline }) => baseline],
      ['First synthesis', ({ firstSynthesis }) => firstSynthesis],
      ['After dispose', ({ afterDispose }) => afterDispose],
      [`After ${cycles} cycles`, ({ afterLast }) => afterLast],
      ['Kept above baseline', ({ afterLast, baseline }) => Math.max(afterLast - baseline, 0)],
      ['Drift', ({ drift }) => drift],
    ]
    const table = format.table([
      ['Phase', 'RSS', ...(gpu ? [device] : [])],
      ...rows.map(([name, read]) => [name, ...columns.map((column) => format.bytes(read(column)))]),
    ])
    return `${table}\n\n${failures.map((failure) => `Failed: ${failure}`).join('\n') || `Passed on ${device}`}`
  },
}
