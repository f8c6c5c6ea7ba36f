'use strict'
// Shows the results of tests that another program has run.

const assert = require('node:assert/strict')

/** Makes each line of JSON a subtest of `t`. At least one must have run, and each that has not must say why. */
async function adoptResults(t, lines) {
  const results = lines.split('\n').filter(Boolean).map(JSON.parse)
  for (const { name, skip, diagnostics, error } of results) {
    await t.test(name, { skip }, (subtest) => {
      for (const line of diagnostics ?? []) subtest.diagnostic(line)
      assert.ifError(error)
    })
    assert.notEqual(skip, true, `'${name}' is skipped without a reason`)
  }
  assert.ok(results.some(({ skip }) => !skip))
}

module.exports = { adoptResults }
