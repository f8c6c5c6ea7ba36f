'use strict'

function exposeInNode() {
  require('node:v8').setFlagsFromString('--expose-gc')
  return require('node:vm').runInNewContext('gc')
}

// Bare is started with the flag.
module.exports = { collectGarbage: globalThis.gc ?? exposeInNode() }
