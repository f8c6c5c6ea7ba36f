'use strict'
// Preloaded into a test, to put every engine on the device that DEVICE names.

const assert = require('node:assert/strict')
const { Engine } = require('../..')

const { load } = Engine
const device = process.env.DEVICE

Engine.load = async (options) => {
  const engine = await load({ ...options, device })
  assert.equal(engine.info.device, device)
  return engine
}
