'use strict'
// A reporter for Node's test runner. It writes a line for each test, as the layer for Bare does.

const { inspect } = require('node:util')

/** Node 20 reports the tests that `--test-name-pattern` leaves out. */
const UNSELECTED = 'test name does not match pattern'

module.exports = async function* (events) {
  for await (const { type, data } of events) {
    if (type !== 'test:pass' && type !== 'test:fail') continue
    const { name, skip, details } = data
    const error = details.error && inspect(details.error.cause ?? details.error)
    if (skip !== UNSELECTED && (details.type !== 'suite' || skip || error))
      yield `${JSON.stringify({ name, skip, error })}\n`
  }
}
