'use strict'
// worker.js MEASUREMENT GGUF TRIES: prints the milliseconds of every try as JSON. It runs in Node and in Bare.

const fs = require('node:fs/promises')
const { setTimeout: sleep } = require('node:timers/promises')

const { Engine } = require('../../index')

/** @typedef {keyof typeof MEASUREMENTS} Measurement */
/** @typedef {(model: string, tries: number) => Promise<number[]>} Measure */

const SENTENCE = 'The quick brown fox jumps over the lazy dog. '
const ENDLESS_TEXT = SENTENCE.repeat(2000)
/** Requests are stopped at moments that are spread evenly over their first this many milliseconds. */
const STOP_WINDOW = 200

/** @param {string} model */
const load = (model) => Engine.load({ model, device: 'cpu', threads: 1 })

/** @param {() => Promise<unknown>} work */
async function timeOf(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** @param {Promise<unknown>} request */
async function aborted(request) {
  const error = await request.then(
    () => new Error('An endless request ended'),
    (error) => error,
  )
  if (error.code !== 'ABORT_ERR') throw error
}

/**
 * @param {(engine: Engine, delay: number) => Promise<() => Promise<unknown>>} begin Lets an endless request run for
 *   `delay` milliseconds, and gives what stops it and waits until it has stopped.
 * @returns {Measure}
 */
function stopping(begin) {
  return async (model, tries) => {
    const [engine, times] = [await load(model), /** @type {number[]} */ ([])]
    while (times.length < tries)
      times.push(await timeOf(await begin(engine, (STOP_WINDOW * (times.length + 1)) / tries)))
    await engine.dispose()
    return times
  }
}

const MEASUREMENTS = {
  signal: stopping(async (engine, delay) => {
    const controller = new AbortController()
    const ended = aborted(engine.synthesize(ENDLESS_TEXT, { signal: controller.signal }))
    await sleep(delay)
    return () => (controller.abort(), ended)
  }),

  cancel: stopping(async (engine, delay) => {
    const ended = aborted(engine.synthesize(ENDLESS_TEXT))
    await sleep(delay)
    return () => (engine.cancel(), ended)
  }),

  leave: stopping(async (engine, delay) => {
    const [stream, until] = [engine.stream(ENDLESS_TEXT), performance.now() + delay]
    // Taking a chunk sets the next one going.
    do await stream.next()
    while (performance.now() < until)
    await sleep(1)
    return () => stream.return()
  }),

  /**
   * The longest gap between the ticks of a 1 ms timer, so about 1 ms is the floor. The first try also loads the addon.
   * @type {Measure}
   */
  async stall(model, tries) {
    const times = []
    while (times.length < tries) {
      let [longest, last] = [0, performance.now()]
      const tick = () => {
        const now = performance.now()
        longest = Math.max(longest, now - last)
        last = now
      }
      const timer = setInterval(tick, 1)
      const engine = await load(model)
      await engine.synthesize(SENTENCE.repeat(2))
      await engine.dispose()
      clearInterval(timer)
      tick()
      times.push(longest)
    }
    return times
  },

  /** @type {Measure} */
  async fileWait(model, tries) {
    const [engine, times] = [await load(model), /** @type {number[]} */ ([])]
    const requests = Array.from({ length: 100 }, () => aborted(engine.synthesize(ENDLESS_TEXT)))
    while (times.length < tries) times.push(await timeOf(() => fs.stat(__filename)))
    engine.cancel()
    await Promise.all(requests)
    await engine.dispose()
    return times
  },
}

const [measurement, model, tries] = process.argv.slice(2)
MEASUREMENTS[/** @type {Measurement} */ (measurement)](model, Number(tries)).then((times) =>
  console.log(JSON.stringify(times)),
)
