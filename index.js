'use strict'

const { Audio } = require('./lib/audio')
const { cache, catalog } = require('./lib/catalog')
const { encode, save } = require('./lib/encoding')
const { Engine } = require('./lib/engine')
const { BreezeError } = require('./lib/errors')
const { limits } = require('./lib/limits')
const { play } = require('./lib/playback')
const { FLUSH } = require('./lib/source')
const { convert, devices, inspect, nativeMemory, pull, quantize, soundDevices } = require('./lib/tools')
const { Voice } = require('./lib/voice')

module.exports = {
  Audio,
  BreezeError,
  Engine,
  FLUSH,
  Voice,
  cache,
  catalog,
  convert,
  devices,
  encode,
  inspect,
  limits,
  nativeMemory,
  play,
  pull,
  quantize,
  save,
  soundDevices,
}
