'use strict'
// Listing voices, and listing and removing what is cached, against a hub on loopback.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { cache, catalog, inspect } = require('..')
const { assertSameSamples, load, miniature, scratch } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { CLI, start } = require('./support/programs')

const newFolder = () => fs.mkdtempSync(path.join(scratch, 'folder-'))
const THORSTEN = 'piper/de_DE-thorsten-medium'

/** A hub with the files of `folder`, and the command line with an empty cache for it. */
async function serve(t, folder) {
  const [hub, cacheDir] = [await serveHub(folder), newFolder()]
  t.after(hub.close)
  const attempt = (...words) =>
    start(process.execPath, [CLI, ...words, '--cache-dir', cacheDir], { env: hub.env }).ended
  const run = async (...words) => {
    const { status, stdout, stderr } = await attempt(...words, '--json')
    assert.equal(status, 0, stderr)
    return JSON.parse(stdout)
  }
  return { hub, cacheDir, attempt, run }
}

/** Piper's repository, with two German voices that share their weights' bytes. Only the first has a model card. */
async function piperRepository() {
  const [folder, { checkpoint }, index] = [newFolder(), await miniature('piper'), {}]
  for (const [name, speakers] of Object.entries({ thorsten: {}, mls: { b: 1, a: 0 } })) {
    const [key, place] = [`de_DE-${name}-medium`, `de/de_DE/${name}/medium`]
    fs.mkdirSync(path.join(folder, place), { recursive: true })
    for (const ending of ['onnx', 'onnx.json'])
      fs.copyFileSync(path.join(checkpoint, `synthetic.${ending}`), path.join(folder, place, `${key}.${ending}`))
    const sizes = { [`${key}.onnx`]: 1000, [`${key}.onnx.json`]: 20, MODEL_CARD: 3 }
    const files = Object.fromEntries(
      Object.entries(sizes).map(([file, size]) => [`${place}/${file}`, { size_bytes: size }]),
    )
    index[key] = { key, name, language: { code: 'de_DE' }, speaker_id_map: speakers, files }
  }
  fs.writeFileSync(
    path.join(folder, 'de/de_DE/thorsten/medium/MODEL_CARD'),
    '* License: CC0\r\n\r\nA German male voice.',
  )
  fs.writeFileSync(path.join(folder, 'voices.json'), JSON.stringify(index))
  return folder
}

const filesIn = (folder) =>
  fs.readdirSync(folder, { recursive: true }).filter((name) => fs.statSync(path.join(folder, name)).isFile())
const bytesIn = (folder) => filesIn(folder).reduce((sum, name) => sum + fs.lstatSync(path.join(folder, name)).size, 0)

test('the voices of a language are listed from the index and the cards, with no weights', async (t) => {
  const { run, attempt, hub, cacheDir } = await serve(t, await piperRepository())
  const entries = await run('voices', '--language', 'de')
  const shared = { language: 'de-DE', bytes: 1020, cached: false }
  assert.deepEqual(entries.slice(0, 3), [
    { ...shared, model: 'piper/de_DE-mls-medium', voice: 'a', gender: null, license: null },
    { ...shared, model: 'piper/de_DE-mls-medium', voice: 'b', gender: null, license: null },
    { ...shared, model: THORSTEN, voice: 'thorsten', gender: 'male', license: 'CC0' },
  ])
  assert.deepEqual(
    [...new Set(entries.slice(3).map(({ model }) => model))],
    ['supertonic', 'chatterbox-multilingual', 'chatterbox-multilingual-v3'],
  )
  assert.ok(!filesIn(cacheDir).some((name) => name.includes('.onnx')))
  assert.match(
    (await attempt('voices', '-l', 'de')).stdout,
    /^Model +Voice .*\npiper\/de_DE-thorsten-medium +thorsten +de-DE +male +1\.0 kB +CC0$/ms,
  )

  await run('pull', THORSTEN)
  const requests = hub.requests
  const offline = await catalog({ language: 'de-DE', cacheDir, offline: true })
  assert.deepEqual(
    offline.filter(({ cached }) => cached).map(({ model }) => model),
    [THORSTEN],
  )
  assert.equal(hub.requests, requests)
})

test('offline and with an empty cache, the catalog has what the package knows', async () => {
  const entries = await catalog({ cacheDir: newFolder(), offline: true })
  assert.equal(entries[0].model, 'piper/en_US-ljspeech-medium')
  const dora = {
    model: 'kokoro',
    voice: 'ef_dora',
    language: 'es',
    gender: 'female',
    license: 'Apache-2.0',
    cached: false,
  }
  assert.deepEqual(
    entries.find(({ voice }) => voice === 'ef_dora'),
    { ...dora, bytes: 326e6 },
  )
  const british = await catalog({ language: 'en_gb', cacheDir: newFolder(), offline: true })
  assert.deepEqual([...new Set(british.map(({ language }) => language))], ['en-GB', 'en'])
})

test("the real catalog says that the default voice's data set is in the public domain", async () => {
  const [first, ...others] = await catalog({ language: 'en-US' })
  assert.deepEqual(
    [first.model, first.gender, first.license],
    ['piper/en_US-ljspeech-medium', 'female', 'public domain'],
  )
  assert.ok(others.length > 1000)
  assert.match((await inspect('piper')).info.license, /^Public domain/)
})

test('a model without its originals is kept once, and still loads with no request', async (t) => {
  const { run, hub, cacheDir } = await serve(t, await piperRepository())
  const { bytes, path: file } = await run('pull', THORSTEN)
  const speak = async () => (await load(t, { model: THORSTEN, cacheDir, offline: true })).synthesize('Hi.', { seed: 1 })
  const [[listed], before] = [await run('cache', 'list'), await speak()]
  assert.deepEqual(listed, {
    model: THORSTEN,
    bytes: bytes + listed.originalBytes,
    originalBytes: listed.originalBytes,
    conversions: [file],
  })
  assert.ok(listed.originalBytes > bytes / 2)

  const requests = hub.requests
  assert.deepEqual(await run('cache', 'remove', THORSTEN, '--originals-only'), { bytes: listed.originalBytes })
  assert.ok(bytesIn(cacheDir) < bytes + 5000)
  assertSameSamples(await speak(), before)
  await run('pull', THORSTEN)
  assert.deepEqual([hub.requests, await cache.list({ cacheDir })], [requests, [{ ...listed, bytes, originalBytes: 0 }]])

  await run('pull', THORSTEN, '--quantization', 'f16')
  assert.ok(hub.requests > requests)
})

test('removing a model leaves its neighbours whole, and the repositories of other programs', async (t) => {
  const { run, attempt, cacheDir } = await serve(t, await piperRepository())
  await run('pull', THORSTEN)
  await run('pull', 'piper/de_DE-mls-medium')
  const [hubFolder] = fs
    .readdirSync(cacheDir, { recursive: true })
    .filter((name) => name.endsWith('piper-voices') && !name.includes('.locks'))
  const foreign = path.join(cacheDir, hubFolder, '..', 'models--other--model')
  fs.cpSync(path.join(cacheDir, hubFolder), foreign, { recursive: true, dereference: true })

  await run('cache', 'remove', THORSTEN)
  assert.deepEqual(
    (await run('cache')).map(({ model }) => model),
    ['piper/de_DE-mls-medium'],
  )
  await inspect('piper/de_DE-mls-medium', { cacheDir, offline: true, quantization: 'f16' })
  for (const model of [THORSTEN, 'other/model', cacheDir])
    await assert.rejects(cache.remove(model, { cacheDir }), { code: 'ERR_MODEL_NOT_FOUND' })
  assert.equal((await attempt('cache', 'remove')).status, 2)

  await run('cache', 'remove', 'piper/de_DE-mls-medium')
  assert.ok(filesIn(foreign).length > 4)
  fs.rmSync(foreign, { recursive: true })
  assert.ok(bytesIn(cacheDir) < 1000)
})

test('of a model on disk, only the conversion is removed', async () => {
  const [{ checkpoint }, cacheDir] = [await miniature('piper'), newFolder()]
  const [{ bytes }, files] = [await inspect(checkpoint, { cacheDir }), filesIn(checkpoint)]
  assert.equal((await cache.list({ cacheDir }))[0].model, path.join(checkpoint, 'synthetic.onnx'))
  assert.deepEqual(await cache.remove(checkpoint, { cacheDir }), { bytes })
  assert.deepEqual([await cache.list({ cacheDir }), filesIn(checkpoint)], [[], files])
})

test('a Kokoro from another repository has its own voices, which are listed and removed with it', async (t) => {
  const [folder, { checkpoint }] = [newFolder(), await miniature('kokoro')]
  fs.cpSync(checkpoint, folder, { recursive: true, filter: (file) => !file.endsWith('.bin') })
  for (const name of ['zf_001', 'af_maple'])
    fs.copyFileSync(path.join(checkpoint, 'voices', 'af_sky.bin'), path.join(folder, 'voices', `${name}.bin`))
  const { run, cacheDir } = await serve(t, folder)
  const { warnings } = await run('pull', 'other/kokoro')
  const engine = await load(t, { model: 'other/kokoro', cacheDir, offline: true })
  assert.deepEqual([engine.info.voices, warnings], [['af_maple', 'zf_001'], []])
  const makers = await load(t, { model: checkpoint, cacheDir: scratch })
  assertSameSamples(
    await engine.synthesize('Hi.', { seed: 1 }),
    await makers.synthesize('Hi.', { seed: 1, voice: 'af_sky' }),
  )
  assert.ok((await engine.synthesize('你好吗？')).duration > 0)
  await assert.rejects(engine.synthesize('Hi.', { voice: 'af_heart' }), { code: 'ERR_INVALID_OPTION' })
  await engine.dispose()
  await cache.remove('other/kokoro', { cacheDir })
  assert.ok(bytesIn(cacheDir) < 1000)
})
