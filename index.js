'use strict'

const { Audio } = require('./lib/audio')
const { Engine } = require('./lib/engine')
const { BreezeError } = require('./lib/errors')
const { limits } = require('./lib/limits')
const { FLUSH } = require('./lib/source')
const { convert, devices, inspect, nativeMemory, pull, quantize } = require('./lib/tools')
const { Voice } = require('./lib/voice')

module.exports = {
  Audio,
  BreezeError,
  Engine,
  FLUSH,
  Voice,
  convert,
  devices,
  inspect,
  limits,
  nativeMemory,
  pull,
  quantize,
}
