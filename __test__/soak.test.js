'use strict'

const { test } = require('node:test')
const { NEEDS_PROC, assertSoakLevelsOff } = require('./support/soak')

test('a short soak settles every promise, and levels off', NEEDS_PROC, (t) =>
  assertSoakLevelsOff(t, { seed: 1, seconds: 45 }),
)
