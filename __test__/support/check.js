'use strict'
// `breeze-tts check`, as a user runs it.

const assert = require('node:assert/strict')
const { CLI, start } = require('./programs')

/** Its report, with the names of what `failed`. The exit status must agree with it. */
async function runCheck(words, options) {
  const { ended } = start(process.execPath, [CLI, 'check', ...words, '--json'], { timeout: 3_600_000, ...options })
  const { status, stdout, stderr } = await ended
  assert.notEqual(stdout, '', stderr)
  const report = JSON.parse(stdout)
  assert.equal(status, report.passed ? 0 : 1)
  return { ...report, failed: report.findings.filter(({ passed }) => !passed).map(({ name }) => name) }
}

async function assertPassesCheck(words, options) {
  const report = await runCheck(words, options)
  assert.deepEqual(report.failed, [], JSON.stringify(report.findings, undefined, 2))
  return report
}

module.exports = { assertPassesCheck, runCheck }
