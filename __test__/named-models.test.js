'use strict'
// Where the models that have a name come from, against a hub on loopback.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { miniature, scratch } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { CLI, start } = require('./support/programs')

const PUBLISHED = 'aafc6e32416a594460b32413efc49d7fe4ce6d46'

/** A hub with a model's miniature, and a way to inspect models through it into a cache of their own. */
async function hubWith(t, name) {
  const folder = fs.mkdtempSync(path.join(scratch, 'hub-'))
  fs.cpSync((await miniature(name)).checkpoint, folder, { recursive: true })
  if (name.startsWith('supertonic')) {
    const voice = (name) => path.join(folder, 'voice_styles', `${name}.json`)
    for (const name of ['F2', 'F3', 'F4', 'F5', 'M2', 'M3', 'M4', 'M5']) fs.copyFileSync(voice('F1'), voice(name))
  }
  const [hub, cache] = [await serveHub(folder), fs.mkdtempSync(path.join(scratch, 'cache-'))]
  t.after(hub.close)
  const inspect = (...words) =>
    start(process.execPath, [CLI, 'inspect', ...words, '--cache-dir', cache], { env: hub.env }).ended
  return { hub, inspect }
}

const assertOpens = ({ status, stderr }) => assert.equal(status, 0, stderr)

test('Supertonic comes from its archive, at the published commit', async (t) => {
  const { hub, inspect } = await hubWith(t, 'supertonic')
  assertOpens(await inspect('supertonic'))
  assert.deepEqual(
    new Set(hub.paths.map((url) => url.split('/', 5).join('/'))),
    new Set([`/supertone-oss-archive/supertonic-3/resolve/${PUBLISHED}`]),
  )
})

test('a cached copy stays in use: at another commit by its name, and under the old repository by that', async (t) => {
  const { hub, inspect } = await hubWith(t, 'supertonic')
  for (const owner of ['supertone-oss-archive', 'Supertone']) assertOpens(await inspect(`${owner}/supertonic-3`))
  hub.refusal = 404
  for (const model of ['supertonic', 'Supertone/supertonic-3']) assertOpens(await inspect(model))
  assert.ok(!hub.paths.some((url) => url.includes(PUBLISHED)))
})

for (const [name, file] of [
  ['chatterbox-nano', '/ResembleAI/chatterbox-nano/resolve/main/t3_nano_v1.safetensors'],
  ['chatterbox-multilingual-v3', '/ResembleAI/chatterbox/resolve/main/t3_mtl23ls_v3.safetensors'],
]) {
  test(`${name} loads by its name`, async (t) => {
    const { hub, inspect } = await hubWith(t, name)
    assertOpens(await inspect(name))
    assert.equal(hub.paths[0], file)
  })
}

test("a refusal doubts the spelling of a caller's repository, and not of a built-in name", async (t) => {
  const { hub, inspect } = await hubWith(t, 'piper')
  for (const refusal of [401, 403, 404]) {
    hub.refusal = refusal
    assert.match((await inspect('someone/voice')).stderr, /misspelt|Check the name/)
    const { status, stderr } = await inspect('chatterbox')
    assert.ok(status === 1 && !/misspelt|Check the name/.test(stderr) && stderr.includes('by the path'), stderr)
  }
})
