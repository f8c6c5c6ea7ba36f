'use strict'
// The layout that docs/architecture.md describes.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { circlesIn, javaScriptImports, rustImports } = require('./support/imports')

const root = path.join(__dirname, '..')
const LAYERS =
  'binding engine catalog book models nn text cldr audio weights hub runtime kernels task system error'.split(' ')
const RUNTIME = ['check', 'run', 'plan', 'graph', 'tensors', 'registry', 'ggml']
const [rust, javaScript] = [rustImports(root), javaScriptImports(root)]

function edgesOf(imports) {
  return [...imports].flatMap(([file, targets]) => [...targets].map((target) => [file, target]))
}

/** The imports that lead from one of these folders of `parent` to an earlier one. */
function upward(parent, folders) {
  const rank = (file) => folders.findIndex((folder) => file.startsWith(`${parent}/${folder}/`))
  return edgesOf(rust).filter(([file, target]) => rank(target) >= 0 && rank(target) < rank(file))
}

function foldersOf(parent) {
  const entries = fs.readdirSync(path.join(root, parent), { withFileTypes: true })
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name)
}

test('imports are followed through re-exports, modules and crates, and a circle among them is found', () => {
  assert.ok(rust.get('src/nn/linear.rs').has('src/runtime/graph/mod.rs'))
  assert.ok(rust.get('src/audio/clip.rs').has('src/audio/decode/mod.rs'))
  assert.ok(javaScript.get('lib/engine.js').has('lib/scheduling/job.js'))
  const withCircle = new Map([...rust, ['src/audio/decode/mod.rs', new Set(['src/audio/clip.rs'])]])
  assert.equal(circlesIn(withCircle).length, 1)
  assert.notDeepEqual(upward('src', LAYERS.toReversed()), [])
})

test('no file imports itself by way of others', () => {
  assert.deepEqual([...circlesIn(rust), ...circlesIn(javaScript)], [])
})

test('no layer, and no part of the runtime, imports one above it', () => {
  assert.deepEqual(foldersOf('src').sort(), LAYERS.toSorted())
  assert.deepEqual(foldersOf('src/runtime').sort(), RUNTIME.toSorted())
  assert.deepEqual([...upward('src', LAYERS), ...upward('src/runtime', RUNTIME)], [])
})

test('no family imports another, and their contract imports none', () => {
  const folder = (file) => /^src\/models\/(\w+)\//.exec(file)?.[1]
  const strays = ([file, target]) => folder(file) && ![undefined, 'contract', folder(file)].includes(folder(target))
  assert.deepEqual(edgesOf(rust).filter(strays), [])
})

test('the library does not load the server, which uses only the API and the declared options', () => {
  const isServer = (file) => file.startsWith('lib/server/')
  const allowed = ['index.js', 'package.json', 'lib/options/check.js', 'lib/options/declarations.js']
  const strays = ([file, target]) =>
    isServer(file) ? !isServer(target) && !allowed.includes(target) : isServer(target) && file !== 'lib/cli/serve.js'
  assert.deepEqual(edgesOf(javaScript).filter(strays), [])
})

test('the library does not load the command line, which never reaches the addon but through the library', () => {
  const isCli = (file) => file.startsWith('lib/cli/')
  const strays = ([file, target]) =>
    isCli(file) ? ['lib/addon.js', 'lib/scheduling/job.js'].includes(target) : isCli(target)
  assert.deepEqual(edgesOf(javaScript).filter(strays), [])
})
