'use strict'
// The API's tests on the packed package of this platform.

const { before, test } = require('node:test')
const { installPacked } = require('../support/install')
const { API_TESTS, addTests, runTests } = require('../support/installed-tests')

let installed
before(async () => (installed = addTests(await installPacked())))

for (const name of API_TESTS) test(`${name}.test.js`, (t) => runTests(t, [process.execPath], installed, name))
