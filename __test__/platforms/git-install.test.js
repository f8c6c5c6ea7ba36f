'use strict'
// An install from a git URL builds from source. To save minutes, the clone's call to cargo runs in the checkout, where
// all is built already. With BREEZE_TEST_FULL_BUILD=1 it compiles the clone.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')

const { modelNames, writeSynthetic } = require('../lib/tools')
const { installInNewProject, platform, root } = require('./support/install')
const { scratchFolder, succeed } = require('./support/programs')

const FULL_BUILD = Boolean(process.env.BREEZE_TEST_FULL_BUILD)
const skip = !fs.existsSync(path.join(root, '.git')) || (process.platform === 'win32' && !FULL_BUILD)

/** A repository that holds the working tree, with what is not yet committed. */
async function snapshot() {
  const folder = scratchFolder('breeze-git-')
  const git = (...parameters) =>
    succeed('git', ['--git-dir', folder, '--work-tree', root, ...parameters], { cwd: root })
  await succeed('git', ['init', '--bare', folder])
  await git('add', '--all')
  await git(
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '--no-gpg-sign',
    '--message=Snapshot',
  )
  return `git+${pathToFileURL(folder)}`
}

function cargoInCheckout() {
  const folder = scratchFolder()
  const script = '#!/bin/sh\ncd "$CHECKOUT" && PATH="$REAL_PATH" exec cargo "$@"\n'
  fs.writeFileSync(path.join(folder, 'cargo'), script, { mode: 0o755 })
  return { CHECKOUT: root, REAL_PATH: process.env.PATH, PATH: folder + path.delimiter + process.env.PATH }
}

test('an install from a git URL speaks', { skip }, async () => {
  const options = { env: FULL_BUILD ? {} : cargoInCheckout(), timeout: 3_600_000 }
  const cwd = await installInNewProject(['--prefer-offline', await snapshot()], options)
  const installed = path.join(cwd, 'node_modules', 'breeze-tts')
  assert.ok(fs.existsSync(path.join(installed, 'prebuilds', platform, 'breeze-tts.node')))
  assert.ok(!fs.existsSync(path.join(installed, 'target')))

  await writeSynthetic(modelNames()[0], path.join(cwd, 'checkpoint'), { miniature: true })
  const say = ['say', 'Hello there.', '--model', 'checkpoint', '--cache-dir', 'cache', '--json']
  const { stdout } = await succeed(process.execPath, [path.join(installed, 'bin', 'breeze-tts.js'), ...say], { cwd })
  assert.ok(JSON.parse(stdout).duration > 0)
})
