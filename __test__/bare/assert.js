'use strict'
// node:assert/strict, from the port of Node's own code. The bare-assert that runs on this Bare lacks deepEqual and rejects.

module.exports = require('assert/').strict
