'use strict'
// The same programs in Node and in Bare with nothing added to it: the whole API, threads that end, and processes that exit.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { inspect } = require('..')
const { DEFAULT_MODEL, NOTHING_HELD, RUNTIMES, load, miniature, runHost, scratch } = require('./support/engines')
const { start } = require('./support/programs')
const { assertWholeApiWorks } = require('./support/whole-api')

const EXIT_MOMENTS = ['loading', 'speaking', 'disposing', 'collecting an engine', 'collecting a stream']

async function exitAt(runtime, ...parameters) {
  const program = path.join(__dirname, 'hosts', 'exit.js')
  const { status, signal, stdout, stderr } = await start(...runtime, ['--expose-gc', program, ...parameters]).ended
  assert.deepEqual({ signal, printed: stdout + stderr }, { signal: null, printed: '' }, parameters.join(' '))
  return status
}

for (const [name, runtime] of Object.entries(RUNTIMES)) {
  describe(name, () => {
    const defaultGguf = async () => (await inspect(DEFAULT_MODEL)).path

    test('the whole API works, and prints nothing', async (t) => {
      await assertWholeApiWorks(t, (folder, env) => runHost(runtime, 'whole-api', [folder], { env }))
    })

    test('50 threads that are terminated during load and speech leave nothing', async () => {
      const result = await runHost(runtime, 'terminations', [await defaultGguf(), '50'])
      assert.deepEqual(result, { held: NOTHING_HELD, speaks: true })
    })

    test('threads share weights, which outlive the thread that opened them', async () => {
      const { weights, together, ...result } = await runHost(runtime, 'sharing', [await defaultGguf()])
      assert.deepEqual(result, { same: [true, true], held: NOTHING_HELD })
      assert.equal(together.engines, 2)
      assert.ok(together.bytes < 1.5 * weights, `${together.bytes} bytes for two engines, ${weights} of weights`)
    })

    // Bare's own exit waits for every thread to end.
    for (const moment of [...EXIT_MOMENTS, ...(name === 'Node' ? ['threads'] : [])]) {
      test(`an explicit exit is clean: ${moment}`, async () => {
        const model = await defaultGguf()
        for (const delay of ['0', '2', '5', '15', '60']) assert.equal(await exitAt(runtime, moment, model, delay), 7)
      })
    }

    test('an exit during a conversion leaves the cache usable', async (t) => {
      const cacheDir = fs.mkdtempSync(path.join(scratch, name))
      const { checkpoint: model } = await miniature()
      for (const delay of ['2', '5', '10']) assert.equal(await exitAt(runtime, 'loading', model, delay, cacheDir), 7)
      assert.ok((await (await load(t, { model, cacheDir })).synthesize('Hello.')).duration > 0)
    })

    test('a live engine and an unread stream do not keep the process alive', async () => {
      assert.equal(await exitAt(runtime, 'idle', (await miniature()).gguf), 0)
    })
  })
}
