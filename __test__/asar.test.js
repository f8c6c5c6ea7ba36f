'use strict'
// Apps in a real asar archive, in each layout of node_modules.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, test } = require('node:test')

const { packageName } = require('../lib/packages')
const { AS_ELECTRON, archive, documentedSettings } = require('./support/asar')
const { miniature } = require('./support/engines')
const { installPacked, platform, root } = require('./support/install')
const { scratchFolder, start } = require('./support/programs')
const { REQUIRE, expectedSpeech, speakingTo } = require('./support/speaking')

const NATIVE = packageName(platform)
const MODEL = 'models/en/voice.gguf'
let installed, gguf, expected

before(async () => {
  installed = path.join(await installPacked(), 'node_modules')
  gguf = (await miniature()).gguf
  expected = await expectedSpeech(gguf)
})

/** An app with a model, and with breeze-tts and the platform's package in these folders. */
function appWith(mainFolder = 'node_modules/breeze-tts', nativeFolder = `node_modules/${NATIVE}`, model = MODEL) {
  const app = scratchFolder()
  fs.cpSync(path.join(installed, 'breeze-tts'), path.join(app, mainFolder), { recursive: true })
  fs.cpSync(path.join(installed, NATIVE), path.join(app, nativeFolder), { recursive: true })
  fs.cpSync(gguf, path.join(app, model))
  return app
}

/** Runs a program that lies in `from` of the archive. */
async function speakIn(folder, { from = '', model = MODEL } = {}) {
  const [program, out] = [path.join(folder, from, 'main.js'), path.join(scratchFolder(), 'out.wav')]
  fs.writeFileSync(program, AS_ELECTRON + REQUIRE + speakingTo(out, path.join(folder, model)))
  return { out, ...(await start(process.execPath, [program]).ended) }
}

async function assertWorks(app, from) {
  const { folder, packed, unpacked } = await archive(app)
  assert.deepEqual(packed, [])
  assert.ok(unpacked.includes('breeze-tts.node') && unpacked.some((name) => name.includes('ggml-cpu')))
  const { out, status, stderr } = await speakIn(folder, { from })
  assert.equal(status, 0, stderr)
  assert.ok(expected.equals(fs.readFileSync(out)))
}

test('the documented settings unpack every native file of a flat install, which speaks', () => assertWorks(appWith()))

test('so they do under another package', () => {
  const from = 'node_modules/@some/reader'
  return assertWorks(appWith(`${from}/node_modules/breeze-tts`, `${from}/node_modules/${NATIVE}`), from)
})

test('so they do after an install from git', () =>
  assertWorks(appWith(undefined, `node_modules/breeze-tts/prebuilds/${platform}`)))

test("so they do for other platforms' files, under a scope in pnpm's hidden folder", async () => {
  const app = scratchFolder()
  const folder = path.join(app, 'node_modules/.pnpm/@acme+tts-any@1.0.0/node_modules/@acme/tts-any/gpu')
  const starts = { 'a.dll': '4d5a', 'a.dylib': 'cffaedfe', 'a.node': '4d5a', 'a.so': '7f454c46' }
  fs.mkdirSync(folder, { recursive: true })
  for (const [name, start] of Object.entries(starts)) fs.writeFileSync(path.join(folder, name), start, 'hex')
  assert.deepEqual((await archive(app)).unpacked.sort(), Object.keys(starts))
})

test('an addon that was left in the archive asks for the documented setting', async () => {
  const { folder, packed } = await archive(appWith(), {})
  assert.ok(packed.includes('breeze-tts.node'))
  const { stderr } = await speakIn(folder)
  assert.ok(stderr.includes(`Unpack every ${documentedSettings().unpack} when`), stderr)
})

for (const owner of ['voices', 'node_modules/@some/voices']) {
  test(`a model that was left in the archive asks for ${owner}`, async () => {
    const model = `${owner}/en/voice.gguf`
    const { folder } = await archive(appWith(undefined, undefined, model))
    const { stderr } = await speakIn(folder, { model })
    assert.match(stderr, new RegExp(`asar archive\\. Unpack ${owner} when.*ERR_MODEL_NOT_FOUND`, 's'))
  })
}

test('the manual and the example give electron-builder the same files', () => {
  const pattern = `**/${documentedSettings().unpack}`
  assert.deepEqual(require('../examples/electron/package.json').build.asarUnpack, [pattern])
  assert.ok(fs.readFileSync(path.join(root, 'docs', 'hosts.md'), 'utf8').includes(`asarUnpack: ['${pattern}'`))
})
