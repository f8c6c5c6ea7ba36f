'use strict'
// An install from a git URL builds from source. To save minutes it is given a copy of what the checkout has compiled
// of its dependencies and of ggml. Our crates are compiled from the clone, and only their build scripts are optimised.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')

const { modelNames } = require('../../lib/tools')
const { writeSynthetic } = require('../support/engines')
const { installInNewProject, platform, root } = require('../support/install')
const { scratchFolder, succeed } = require('../support/programs')

/** A repository that holds the working tree, with what is not yet committed. */
async function snapshot() {
  const folder = scratchFolder('breeze-git-')
  const git = (...parameters) =>
    succeed('git', ['--git-dir', folder, '--work-tree', root, ...parameters], { cwd: root })
  await succeed('git', ['init', '--bare', folder])
  await git('add', '--all')
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com']
  await git(...author, 'commit', '--no-gpg-sign', '--message=Snapshot')
  return `git+${pathToFileURL(folder)}`
}

function targetWithDependencies() {
  const target = scratchFolder('breeze-target-')
  const isOurs = (file) => /^(lib)?(breeze[-_]|ggml[-_]sys|pinned[-_]source)/.test(path.basename(file))
  const options = { recursive: true, dereference: true, preserveTimestamps: true, filter: (file) => !isOurs(file) }
  for (const part of ['CACHEDIR.TAG', 'ggml', 'release/.fingerprint', 'release/build', 'release/deps'])
    fs.cpSync(path.join(root, 'target', part), path.join(target, part), options)
  return target
}

/** For RUSTC_WORKSPACE_WRAPPER. Cargo has no variable that outranks a package's own profile. */
function withoutOptimising() {
  const file = path.join(scratchFolder(), 'wrapper')
  const script = '#!/bin/sh\ncase "$CARGO_CRATE_NAME" in breeze_*) exec "$@" -Copt-level=0 ;; esac\nexec "$@"\n'
  fs.writeFileSync(file, script, { mode: 0o755 })
  return file
}

test('an install from a git URL compiles and speaks', async () => {
  const env = { CARGO_TARGET_DIR: targetWithDependencies(), RUSTC_WORKSPACE_WRAPPER: withoutOptimising() }
  const options = { env, timeout: 3_600_000 }
  const cwd = await installInNewProject(['--prefer-offline', await snapshot()], options)
  const installed = path.join(cwd, 'node_modules', 'breeze-tts')
  assert.ok(fs.existsSync(path.join(installed, 'prebuilds', platform, 'breeze-tts.node')))

  await writeSynthetic(modelNames()[0], path.join(cwd, 'checkpoint'), { miniature: true })
  const say = ['say', 'Hello there.', '--model', 'checkpoint', '--cache-dir', 'cache', '--json']
  const { stdout } = await succeed(process.execPath, [path.join(installed, 'bin', 'breeze-tts.js'), ...say], { cwd })
  assert.ok(JSON.parse(stdout).duration > 0)
})
