'use strict'

const { test } = require('node:test')
const { NEEDS_PROC, assertSoakLevelsOff } = require('../support/soak')

test('ten minutes of soak settle every promise, and level off', NEEDS_PROC, (t) =>
  assertSoakLevelsOff(t, { seed: Number(process.env.SOAK_SEED ?? 2), seconds: 600 }),
)
