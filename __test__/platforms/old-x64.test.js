'use strict'
// The packed package on emulated x64 CPUs without AVX2. It needs qemu-user.

const assert = require('node:assert/strict')
const { before, test } = require('node:test')
const { DEFAULT_MODEL, miniature } = require('../support/engines')
const { installPacked } = require('../support/install')
const { assertSpeaksAsHere } = require('../support/speaking')

const nodeOn = (cpu) => ['qemu-x86_64', '-cpu', cpu, process.execPath]

let project
before(async () => (project = await installPacked()))

test('the default voice and every miniature speak with nothing after SSE3', async (t) => {
  assert.equal(await assertSpeaksAsHere(t, nodeOn('qemu64'), project), 'x64')
})

test('a CPU with AVX is not taken for one with AVX2', async (t) => {
  const models = { [DEFAULT_MODEL]: (await miniature()).gguf }
  assert.match(await assertSpeaksAsHere(t, nodeOn('SandyBridge,check=off'), project, models), /^(x64|sandybridge)$/)
})
