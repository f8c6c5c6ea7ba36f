'use strict'
// Runs the checkout's tests on an installed package, in any Node.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { platform, root } = require('./install')
const { start } = require('./programs')
const { adoptResults } = require('./results')

/** The test files that need nothing but the package and Node. */
const API_TESTS = [
  'speech',
  'stream',
  'audio',
  'encoding',
  'cancel',
  'concurrency',
  'sharing',
  'sources',
  'long-audio',
  'caches',
  'loading',
  'files',
  'memory',
  'budget',
  'preview',
  'reading',
  'languages',
  'espeak',
  'stored',
  'runtimes',
  'cycles',
  'cli',
  'piper',
  'breeze',
  'supertonic',
  'chatterbox',
  'chatterbox-voices',
  ...(process.platform === 'win32' ? ['windows'] : []),
]

/**
 * Copies the tests into the package that `project` has installed. They load the package that is above them.
 * Gives that package's folder.
 */
function addTests(project, platformName = platform) {
  const installed = path.join(project, 'node_modules', 'breeze-tts')
  for (const name of [
    '__test__',
    'tools/synthetic/index.js',
    'quality/sets/piper-voice.js',
    'src/weights/formats/samples',
  ])
    fs.cpSync(path.join(root, name), path.join(installed, name), { recursive: true })
  const shared = path.join(root, '..', 'shared')
  if (fs.existsSync(shared)) fs.symlinkSync(shared, path.join(installed, '..', 'shared'), 'junction')

  // The program that writes miniatures is this machine's own, unless Windows must start it. The addon stays out.
  const from = path.join(root, 'prebuilds', platformName.startsWith('win32') ? platformName : platform)
  const filter = (file) => !['breeze-tts.node', 'gpu'].includes(path.basename(file))
  fs.cpSync(from, path.join(installed, 'prebuilds', platformName), { recursive: true, filter })
  return installed
}

/** Runs a test file of `installed` with the command `node`, and makes its tests subtests of `t`. */
async function runTests(t, [program, ...node], installed, name) {
  const results = path.join(installed, 'results.jsonl')
  fs.rmSync(results, { force: true })
  const report = ['--test-reporter=./__test__/support/json-reporter.js', '--test-reporter-destination=results.jsonl']
  // With that variable, it would report to this process's runner.
  const options = { cwd: installed, env: { NODE_TEST_CONTEXT: undefined }, timeout: 3_600_000 }
  const { status, stderr } = await start(program, [...node, ...report, `__test__/${name}.test.js`], options).ended
  assert.ok(fs.existsSync(results), stderr)
  await adoptResults(t, fs.readFileSync(results, 'utf8'))
  assert.equal(status, 0, stderr)
}

module.exports = { API_TESTS, addTests, runTests }
