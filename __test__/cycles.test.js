'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { describe, test } = require('node:test')
const { inspect } = require('..')
const { modelNames } = require('../lib/tools')
const { DEFAULT_MODEL, miniature } = require('./support/engines')
const { CLI, start } = require('./support/programs')

const LEAKY = ['--require', path.join(__dirname, 'hosts', 'leak.js')]

function cycles(model, flags, leak) {
  const parameters = [...(leak ? LEAKY : []), CLI, 'cycles', model, '--device', 'cpu', ...flags]
  return start(process.execPath, parameters, { env: { LEAK: leak }, timeout: 900_000 }).ended
}

async function assertHundredCyclesPass(t, model, ...flags) {
  const { status, stdout, stderr } = await cycles(model, ['--cycles', '100', '--json', ...flags])
  assert.equal(status, 0, stdout + stderr)
  const { rss } = JSON.parse(stdout)
  t.diagnostic(JSON.stringify(rss))
  assert.ok(rss.drift < 5e6)
  return rss
}

describe('on one thread', { concurrency: 2 }, () => {
  for (const name of modelNames()) {
    test(`the miniature of ${name} survives 100 cycles`, async (t) => {
      await assertHundredCyclesPass(t, (await miniature(name)).gguf, '--threads', '1')
    })
  }
})

test('the default model survives 100 cycles, and leaves under 25 MB', async (t) => {
  await inspect(DEFAULT_MODEL)
  const { baseline, firstSynthesis, afterDispose, drift } = await assertHundredCyclesPass(t, DEFAULT_MODEL)
  assert.ok(firstSynthesis - baseline > 25e6, 'the model itself must show')
  assert.ok(afterDispose + drift - baseline < 25e6)
})

test('a leak of 100 kB a cycle fails the harness', async () => {
  const { status, stdout } = await cycles((await miniature()).gguf, ['--cycles', '100', '--threads', '1'], 'memory')
  assert.equal(status, 1)
  assert.match(stdout, /Baseline.*First synthesis.*After dispose.*Drift.*Failed: RSS drifted by/s)
})

test('an engine that is not freed fails the harness', async () => {
  const { status, stdout } = await cycles((await miniature()).gguf, ['--cycles', '2'], 'engine')
  assert.equal(status, 1)
  assert.match(stdout, /Failed: nativeMemory\(\) is not zero: .*"engines":2/)
})

test('drift needs two cycles', async () => {
  for (const count of ['1', '2.5']) {
    const { status, stderr } = await cycles(DEFAULT_MODEL, ['--cycles', count])
    assert.equal(status, 2)
    assert.match(stderr, /whole number from 2/)
  }
})
