'use strict'
// The functions that need no engine.

const { addon, unwrap } = require('./addon')
const check = require('./checks')
const { BreezeError } = require('./errors')
const { checkOptions } = require('./options/check')
const { CONVERTING, PREPARING, QUANTIZING, speakingWith } = require('./options/declarations')
const { startJob } = require('./scheduling/job')

/**
 * @import { ConvertOptions, Device, InspectOptions, Inspection, NativeMemory, QuantizeOptions, SoundDevice } from '../index'
 * @import { Watchers } from './scheduling/job'
 */

/**
 * @param {object} request A `Tool` of src/binding.
 * @param {Watchers} [watchers]
 * @returns {Promise<any>}
 */
async function runTool(request, watchers) {
  const job = startJob(addon().runTool(JSON.stringify(request)), watchers)
  try {
    return await job.outcome()
  } catch (error) {
    // An abort that comes too late is no failure: the output has been written.
    if (job.result !== undefined && error instanceof BreezeError && error.code === 'ABORT_ERR') return job.result
    throw error
  }
}

/**
 * @param {string | URL} source
 * @param {string | URL} output
 * @param {ConvertOptions} [options]
 * @returns {Promise<{ warnings: string[] }>}
 */
async function convert(source, output, options) {
  const { dtype, signal, onProgress, ...fetching } = checkOptions(options, CONVERTING, 'convert')
  const request = {
    source: { model: check.path(source, 'source'), ...fetching },
    output: check.path(output, 'output'),
    dtype,
  }
  return { warnings: await runTool({ tool: 'convert', ...request }, { signal, onProgress }) }
}

/**
 * @param {string | URL} input
 * @param {string | URL} output
 * @param {QuantizeOptions} [options]
 * @returns {Promise<{ warnings: string[] }>}
 */
async function quantize(input, output, options) {
  const { type, depth, memoryBudget: budget, signal, onProgress } = checkOptions(options, QUANTIZING, 'quantize')
  const request = { input: check.path(input, 'input'), output: check.path(output, 'output'), type, depth, budget }
  return { warnings: await runTool({ tool: 'quantize', ...request }, { signal, onProgress }) }
}

/**
 * @param {'inspect' | 'pull'} tool
 * @param {string | URL} model
 * @param {InspectOptions} [options]
 */
async function describe(tool, model, options) {
  const { signal, onProgress, ...preparing } = checkOptions(options, PREPARING, tool)
  const source = { model: check.path(model, 'model'), ...preparing }
  const inspection = await runTool({ tool, source }, { signal, onProgress })
  inspection.info.options = Object.keys(speakingWith(inspection.info.options))
  return inspection
}

/** @type {(model: string | URL, options?: InspectOptions) => Promise<Inspection>} */
const inspect = (model, options) => describe('inspect', model, options)

/** @type {(model: string | URL, options?: InspectOptions) => Promise<Inspection & { warnings: string[] }>} */
const pull = (model, options) => describe('pull', model, options)

/**
 * @typedef {object} Verification
 * @property {{ name: string, bytes: number, sha256: string, isIntact: boolean | null }[]} files `isIntact` is `null` for
 *   one that has no checksum.
 * @property {number} layers Those that were examined.
 * @property {string[]} patternless The names of those whose weights look random.
 */

/** @type {(model: string, options?: InspectOptions) => Promise<Verification>} */
function verify(model, options) {
  const { signal, onProgress, ...preparing } = checkOptions(options, PREPARING, 'check')
  return runTool(
    { tool: 'verify', source: { model: check.path(model, 'model'), ...preparing } },
    { signal, onProgress },
  )
}

/** @returns {Device[]} */
function devices() {
  return unwrap(addon().devices())
}

/** @type {() => Promise<SoundDevice[]>} */
const soundDevices = () => runTool({ tool: 'soundDevices' })

/** @returns {NativeMemory} */
function nativeMemory() {
  return JSON.parse(addon().nativeMemory())
}

/** @returns {string[]} The names that every family answers to. */
function modelNames() {
  return JSON.parse(addon().modelNames())
}

module.exports = { convert, devices, inspect, modelNames, nativeMemory, pull, quantize, runTool, soundDevices, verify }
