'use strict'
// Runs the other test files in Bare, through the layer in bare/.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { BARE_AS_NODE } = require('./support/engines')
const { scratchFolder, start } = require('./support/programs')
const { adoptResults } = require('./support/results')

/** These test the command line, the server, the manual or the source, start their hosts themselves, or need Node's Brotli or streams. */
const NODE_ONLY = [
  'ai-sdk',
  'asar',
  'audiobook',
  'bare',
  'caches',
  'catalog',
  'check',
  'cli',
  'cli-parts',
  'cycles',
  'docs',
  'electron',
  'formats',
  'gpu-check',
  'imports',
  'listening',
  'named-models',
  'options',
  'package',
  'packing',
  'platform',
  'playback',
  'realtime',
  'runtimes',
  'server',
  'server-models',
  'server-safety',
  'sets',
  'soak',
  'sources',
  'stored',
  'studio',
  'system',
  'types',
  'windows',
  'wyoming',
]

async function runInBare(file) {
  const [bare, ...flags] = BARE_AS_NODE
  const { ended } = start(bare, [...flags, file], { env: { NODE: process.execPath }, timeout: 1_800_000 })
  const { status, signal, stdout, stderr } = await ended
  return { lines: stdout, ending: { status, signal, stderr } }
}

for (const file of fs.readdirSync(__dirname)) {
  if (!file.endsWith('.test.js') || NODE_ONLY.includes(file.split('.')[0])) continue
  test(`${file} in Bare`, async (t) => {
    const { lines, ending } = await runInBare(path.join(__dirname, file))
    await adoptResults(t, lines)
    assert.deepEqual(ending, { status: 0, signal: null, stderr: '' })
  })
}

test('the layer reports a failed assertion, a failed hook, and a test that never ends', async () => {
  const file = path.join(scratchFolder(), 'failing.js')
  const source = `
    const { before, describe, test } = require('node:test')
    test('passes', () => {})
    test('fails', async () => require('node:assert/strict').deepEqual([1], ['1']))
    describe('a suite', () => before(() => Promise.reject(new Error('no'))))
    test('waits', () => new Promise(() => {}))`
  fs.writeFileSync(file, source)
  const { lines, ending } = await runInBare(file)
  const results = lines.trim().split('\n').map(JSON.parse)
  const outcomes = results.map(({ name, error }) => `${name} ${error ? 'no' : 'yes'}`)
  assert.deepEqual([outcomes, ending.status], [['passes yes', 'fails no', 'a suite: a hook no'], 1])
})
