'use strict'

const v8 = require('node:v8')
const vm = require('node:vm')

/** @type {(() => void) | undefined} */
let collect

/** In Bun, which has other means, it does nothing. */
function collectGarbage() {
  if (!collect) v8.setFlagsFromString('--expose-gc')
  collect ??= vm.runInNewContext('globalThis.gc ?? (() => {})')
  collect?.()
}

module.exports = { collectGarbage }
