'use strict'
// The package for Alpine, in a Node that is built for musl.

const assert = require('node:assert/strict')
const { before, test } = require('node:test')
const { buildCross } = require('../../scripts/build-cross')
const { installPacked } = require('../support/install')
const { API_TESTS, addTests, runTests } = require('../support/installed-tests')
const { installMuslNode } = require('../support/musl')
const { succeed } = require('../support/programs')
const { assertSpeaksAsHere } = require('../support/speaking')

const PLATFORM = 'linux-x64-musl'

let project, installed, node

before(async () => {
  buildCross(PLATFORM)
  project = await installPacked(PLATFORM)
  installed = addTests(project, PLATFORM)
  node = await installMuslNode()
})

test("the Node is musl's, and so is the package that it takes", async () => {
  const script = "require('breeze-tts').devices(), process.report.getReport().sharedObjects.join('\\n')"
  const { stdout } = await succeed(node, ['--print', script], { cwd: project })
  assert.match(stdout, /ld-musl/)
  assert.match(stdout, /linux-x64-musl\/breeze-tts\.node$/m)
  assert.doesNotMatch(stdout, /libc\.so\.6/)
})

test('the default voice and every miniature speak as with glibc', (t) => assertSpeaksAsHere(t, [node], project))

for (const name of API_TESTS) test(`${name}.test.js`, (t) => runTests(t, [node], installed, name))
