'use strict'
// The packed package in one process with node-llama-cpp. The test for Windows does the same there.

const { test } = require('node:test')
const { RUNTIMES } = require('../support/engines')
const { installPacked, platform } = require('../support/install')
const { assertWorksBesideLlama } = require('../support/llama')

test('both work at once, whichever is loaded first', async () => {
  await assertWorksBesideLlama(RUNTIMES.Node, await installPacked(), platform)
})
