'use strict'
// The peak memory of `convert` and `quantize` in the smallest budget that each accepts.
//
//   node bench/conversion-memory.js CHECKPOINT [OUTPUT.gguf]
//
// Each runs in a fresh process, and its peak is above the level before the call. `quantize` takes what `convert` wrote.

const { execFileSync } = require('node:child_process')
const path = require('node:path')
const { convert, quantize } = require('..')
const format = require('../lib/cli/format')
const { withScratch } = require('./scratch')

const TOOLS = { convert, quantize }

/**
 * @param {keyof TOOLS} tool
 * @param {string} input
 * @param {string} output
 * @returns {Promise<{ budget: number, peak: number }>}
 */
async function measure(tool, input, output) {
  const refusal = await TOOLS[tool](input, output, { memoryBudget: 1 }).catch((error) => error)
  if (refusal?.code !== 'ERR_MEMORY_BUDGET') throw refusal
  const budget = Number(/at least (\d+) MB/.exec(refusal.message)?.[1]) * 1e6
  const child = [__filename, '--child', tool, input, output, String(budget)]
  return { budget, peak: Number(execFileSync(process.execPath, child, { encoding: 'utf8' })) }
}

/** @param {string[]} parameters */
async function runChild([tool, input, output, budget]) {
  const before = process.memoryUsage.rss()
  await TOOLS[/** @type {keyof TOOLS} */ (tool)](input, output, { memoryBudget: Number(budget) })
  console.log(process.resourceUsage().maxRSS * 1024 - before)
}

/**
 * @param {string[]} parameters
 * @param {string} scratch
 */
async function main([checkpoint, output], scratch) {
  if (!checkpoint) throw new Error('Usage: node bench/conversion-memory.js CHECKPOINT [OUTPUT.gguf]')
  const converted = path.join(scratch, 'converted.gguf')
  const results = {
    convert: await measure('convert', checkpoint, converted),
    quantize: await measure('quantize', converted, output ?? path.join(scratch, 'quantized.gguf')),
  }
  const rows = Object.entries(results).map(([tool, { peak, budget }]) => [tool, ...[peak, budget].map(format.bytes)])
  console.log(format.table([['Tool', 'Peak', 'Smallest budget'], ...rows]))
}

const parameters = process.argv.slice(2)
withScratch((scratch) => (parameters[0] === '--child' ? runChild(parameters.slice(1)) : main(parameters, scratch)))
