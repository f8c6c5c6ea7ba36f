'use strict'
// soak.js SEED SECONDS MODEL...: rounds of mixed operations under random budgets. After each round all is disposed, and
// the process's memory, descriptors and threads are noted. The seed fixes the operations; their timing is the machine's.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { Engine, nativeMemory } = require('../..')
const { assertSameSamples, collect, smallestBudget } = require('../support/engines')
const { collectGarbage } = require('../support/garbage')
const { run, sleep, startSpeakingThread } = require('./runtime')

const OPERATIONS_PER_ROUND = 60
const MOST_ENGINES = 3
/** Far longer than any round takes. */
const LONGEST_ROUND = 120_000
const TEXTS = ['Hi.', 'One, two. <break time="0.2s"/> Three!', 'Dr. Lee paid $5 and left. Then it rained. The end.']

function seeded(state) {
  const next = () => (state = (state * 48271) % 2147483647) / 2147483647
  return { below: (count) => Math.floor(next() * count), among: (list) => list[Math.floor(next() * list.length)] }
}

/** What a model needs, and says. */
async function study(model) {
  const engine = await Engine.load({ model, device: 'cpu', threads: 1 })
  const options = { seed: 1, ...(engine.info.options.includes('maxFrames') && { maxFrames: 8 }) }
  const [wholes, streams] = [[], []]
  for (const text of TEXTS) {
    wholes.push(await engine.synthesize(text, options))
    streams.push(await collect(engine.stream(text, options)))
  }
  await engine.dispose()
  const { peakHostBytes } = await Engine.plan({ model, device: 'cpu', threads: 3 })
  return { model, options, wholes, streams, least: await smallestBudget(model, 3), most: peakHostBytes }
}

function load(subject, random) {
  const { model, least, most } = subject
  const memoryBudget = random.among([undefined, least, least + random.below(Math.max(most - least, 0) + 5e6)])
  return { subject, loading: Engine.load({ model, device: 'cpu', threads: 1 + random.below(3), memoryBudget }) }
}

/** Each draws what it needs before it first waits, so that the seed alone decides. */
const OPERATIONS = {
  async speak({ loading, subject }, random, signal) {
    const text = random.below(TEXTS.length)
    assertSameSamples(
      await (await loading).synthesize(TEXTS[text], { ...subject.options, signal }),
      subject.wholes[text],
    )
  },
  async stream({ loading, subject }, random, signal) {
    const [text, pause, chunks] = [random.below(TEXTS.length), random.below(3), []]
    const tokens = async function* () {
      for (const token of TEXTS[text].match(/\s*\S+/g)) yield (await sleep(pause), token)
    }
    for await (const chunk of (await loading).stream(tokens(), { ...subject.options, signal }))
      (chunks.push(chunk), await sleep(pause))
    assertSameSamples(chunks, subject.streams[text])
  },
  /** Its reader never comes back. */
  async stall({ loading, subject }) {
    await (await loading).stream(TEXTS[2].repeat(50), subject.options).next()
  },
  async leave({ loading }, random) {
    const [delay, silent] = [random.below(20), new ReadableStream()]
    const stream = (await loading).stream(silent)
    await Promise.all([stream.next(), sleep(delay).then(() => stream.return())])
  },
  abort: (engine, random) =>
    random.among([OPERATIONS.speak, OPERATIONS.stream])(engine, random, AbortSignal.timeout(random.below(40))),
  preview: async ({ loading }) => assert.ok((await (await loading).preview(TEXTS[2])).length > 0),
  trim: async ({ loading }) => (await loading).trim(),
  cancel: async ({ loading }) => (await loading).cancel(),
  async terminate({ subject }, random) {
    const [stage, threads] = [1 + random.below(3), 1 + random.below(2)]
    await (await startSpeakingThread(subject.model, stage, threads)).terminate()
  },
}
const WEIGHTS = {
  speak: 14,
  stream: 14,
  stall: 10,
  leave: 4,
  abort: 8,
  preview: 2,
  trim: 3,
  cancel: 1,
  terminate: 1,
  replace: 3,
}
const DRAWS = Object.entries(WEIGHTS).flatMap(([name, weight]) => Array(weight).fill(name))

async function playRound(subjects, random, counts) {
  const engines = Array.from({ length: 1 + random.below(MOST_ENGINES) }, () => load(random.among(subjects), random))
  const pending = new Map()
  const track = (name, promise) => {
    const count = (outcome) => (counts[outcome] = (counts[outcome] ?? 0) + 1)
    const settled = promise.then(
      () => count(name),
      (error) => (['ABORT_ERR', 'ERR_DISPOSED'].includes(error.code) ? count('stopped') : Promise.reject(error)),
    )
    pending.set(settled, name)
    void settled.then(() => pending.delete(settled))
  }
  const dispose = async ({ loading }) => (await loading).dispose()
  const watchdog = setTimeout(() => assert.fail(`These never settled: ${[...pending.values()]}`), LONGEST_ROUND)
  for (let step = 0; step < OPERATIONS_PER_ROUND; step++) {
    const [name, index] = [random.among(DRAWS), random.below(engines.length)]
    if (name === 'replace') track('dispose', dispose(engines.splice(index, 1, load(random.among(subjects), random))[0]))
    else track(name, OPERATIONS[name](engines[index], random))
    await sleep(random.below(30))
  }
  // With the stalled streams still open: they must keep nobody waiting.
  await Promise.all(pending.keys())
  await Promise.all(engines.map(dispose))
  clearTimeout(watchdog)
}

async function measure() {
  for (let pass = 0; pass < 2; pass++) (collectGarbage(), await sleep(10))
  assert.deepEqual(nativeMemory(), { engines: 0, threadCaches: 0, bytes: 0 })
  const [descriptors, threads] = ['fd', 'task'].map((folder) => fs.readdirSync(`/proc/self/${folder}`).length)
  const { rss, heapUsed } = process.memoryUsage()
  return { rss, heap: heapUsed, descriptors, threads }
}

run(async (seed, seconds, ...models) => {
  const [random, subjects, levels, counts] = [seeded(Number(seed)), [], [], {}]
  for (const model of models) subjects.push(await study(model))
  for (const end = Date.now() + 1000 * Number(seconds); levels.length < 8 || Date.now() < end;) {
    await playRound(subjects, random, counts)
    levels.push(await measure())
  }
  return { counts, levels }
})
