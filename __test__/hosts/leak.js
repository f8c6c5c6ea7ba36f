'use strict'
// Preloaded into the command line, to give it the fault that LEAK names.

const { Engine } = require('../..')

const { dispose } = Engine.prototype
const leaked = []

Engine.prototype.dispose = async function () {
  if (process.env.LEAK === 'engine') return void leaked.push(this)
  leaked.push(Buffer.alloc(100_000, 1))
  await dispose.call(this)
}
