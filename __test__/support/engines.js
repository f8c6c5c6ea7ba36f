'use strict'
// Models, engines and assertions that the tests of the API share.

const assert = require('node:assert/strict')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { Engine, inspect, nativeMemory } = require('../..')
const { modelNames } = require('../../lib/tools')
const { writeSynthetic } = require('../../tools/synthetic/index')
const { collectGarbage } = require('./garbage')
const { scratchFolder, succeed } = require('./programs')

const DEFAULT_MODEL = modelNames()[0]
const NOTHING_HELD = { engines: 0, threadCaches: 0, bytes: 0 }
/** Speech options that leave a model's samples as it made them. */
const UNSHAPED = { pauses: false, loudness: false }
const SENTENCE = 'The quick brown fox jumps over the lazy dog. '
/** More than any test waits for. */
const ENDLESS_TEXT = SENTENCE.repeat(2000)

const scratch = scratchFolder()
const miniatures = new Map()

/** A model name's miniature, as its makers' `checkpoint` folder and as a converted `gguf` file. */
function miniature(name = DEFAULT_MODEL) {
  const write = async () => {
    const checkpoint = path.join(scratch, `miniature-${name}`)
    await writeSynthetic(name, checkpoint, { miniature: true })
    return { checkpoint, gguf: (await inspect(checkpoint, { cacheDir: scratch })).path }
  }
  if (!miniatures.has(name)) miniatures.set(name, write())
  return miniatures.get(name)
}

/** Every model name's miniature as an F32 file, whose samples differ between devices by rounding alone. */
async function exactMiniatures() {
  const files = {}
  for (const name of modelNames())
    files[name] = (await inspect((await miniature(name)).checkpoint, { cacheDir: scratch, quantization: 'f32' })).path
  return files
}

/** An engine on one CPU thread that is disposed after the test `t`. By default, the default model's miniature. */
async function load(t, options = {}) {
  const model = options.model ?? (await miniature()).gguf
  const engine = await Engine.load({ device: 'cpu', threads: 1, ...options, model })
  t.after(() => engine.dispose())
  return engine
}

async function collect(stream) {
  const chunks = []
  for await (const chunk of stream) chunks.push(chunk)
  return chunks
}

/** Takes an `Audio` or a list of chunks on either side. */
function assertSameSamples(actual, expected) {
  const bytes = (audio) => Buffer.concat([audio].flat().map(({ samples }) => Buffer.from(samples.buffer)))
  assert.ok(bytes(expected).length > 0, 'there are no samples to compare')
  assert.ok(bytes(actual).equals(bytes(expected)), 'the samples differ')
}

/** The budget in bytes that the refusal of an impossible one names. */
async function namedBudget(attempt) {
  const error = await attempt.then(assert.fail, (error) => error)
  assert.equal(error.code, 'ERR_MEMORY_BUDGET', error.message)
  return Number(/at least (\d+) MB/.exec(error.message)[1]) * 1e6
}

const smallestBudget = (model, threads = 1) =>
  namedBudget(Engine.load({ device: 'cpu', threads, model, memoryBudget: 1 }))

/** A second and a half of a tone, at 24 kHz. */
const madeUpClip = () => Float32Array.from({ length: 36_000 }, (_, index) => 0.3 * Math.sin(index / 9))

function assertNothingHeld() {
  assert.deepEqual(nativeMemory(), NOTHING_HELD)
}

/** Collects garbage until `condition` holds. */
async function collectGarbageUntil(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(50)) {
    assert.ok(Date.now() < deadline, `${condition} never held`)
    collectGarbage()
  }
}

/** Lists the arguments of each call to a method, until the test `t` ends. */
function recordCalls(t, object, name) {
  const [calls, method] = [[], object[name]]
  object[name] = function (...parameters) {
    calls.push(parameters)
    return method.apply(this, parameters)
  }
  t.after(() => (object[name] = method))
  return calls
}

/** How to start each runtime. Bare's launcher is left out, as it would hide a signal. */
const RUNTIMES = { Node: [process.execPath] }
// An installed package has no development dependencies.
if (require('../../package.json').devDependencies) RUNTIMES.Bare = [require('bare-runtime')()]
/** For programs that are written for Node's modules. */
const BARE_AS_NODE = RUNTIMES.Bare?.concat('--expose-gc', path.join(__dirname, '..', 'bare', 'as-node.js'))
const THIS_RUNTIME = globalThis.Bare ? BARE_AS_NODE : RUNTIMES.Node

/** Runs a program of `__test__/hosts`, which must succeed without a word on standard error, and parses what it printed. */
async function runHost([runtime, ...flags], name, parameters, options) {
  const program = path.join(__dirname, '..', 'hosts', `${name}.js`)
  const { stdout, stderr } = await succeed(runtime, [...flags, program, ...parameters], options)
  assert.equal(stderr, '')
  return JSON.parse(stdout)
}

module.exports = {
  BARE_AS_NODE,
  DEFAULT_MODEL,
  ENDLESS_TEXT,
  NOTHING_HELD,
  RUNTIMES,
  SENTENCE,
  THIS_RUNTIME,
  UNSHAPED,
  assertNothingHeld,
  assertSameSamples,
  collect,
  collectGarbageUntil,
  exactMiniatures,
  load,
  madeUpClip,
  miniature,
  namedBudget,
  recordCalls,
  runHost,
  scratch,
  smallestBudget,
  writeSynthetic,
}
