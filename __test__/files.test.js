'use strict'
// What differs between file systems: long paths, links, and what may be done to a file that is open.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { convert, inspect } = require('..')
const { assertSameSamples, load, miniature, scratch } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { CLI, succeed } = require('./support/programs')

const newFolder = () => fs.mkdtempSync(path.join(scratch, 'files-'))
const speak = async (engine) => (await engine).synthesize('Hello there.', { seed: 1 })

async function download(t, cacheDir) {
  const hub = await serveHub((await miniature()).checkpoint)
  t.after(hub.close)
  await succeed(process.execPath, [CLI, 'pull', 'some/voice', '--cache-dir', cacheDir], { env: hub.env })
}

function canLink() {
  const link = path.join(newFolder(), 'link')
  try {
    fs.symlinkSync(__filename, link)
    return fs.lstatSync(link).isSymbolicLink()
  } catch {
    return false
  }
}

test('a path of over 260 characters serves for a model, a cache and a recording', async (t) => {
  const folder = path.join(newFolder(), ...Array(5).fill('Zoë’s 语音 folder '.repeat(4).trim()))
  const [model, cacheDir, output] = ['checkpoint', 'cache', 'model.gguf'].map((name) => path.join(folder, name))
  assert.ok(folder.length > 300)
  fs.cpSync((await miniature()).checkpoint, model, { recursive: true })
  await convert(model, output)
  await download(t, cacheDir)
  const expected = await speak(load(t))
  for (const source of [model, output, 'some/voice'])
    assertSameSamples(await speak(load(t, { model: source, cacheDir, offline: true })), expected)
  await expected.save(path.join(folder, 'speech.wav'))
  assert.ok(fs.readFileSync(path.join(folder, 'speech.wav')).equals(expected.toWav()))
})

describe('a hub cache', () => {
  const NEEDS_LINKS = { skip: !canLink() && 'Wine 8 cannot make symbolic links, nor can most accounts of Windows' }

  test('whose snapshots are links to nameless blobs opens as a folder', NEEDS_LINKS, async (t) => {
    const [{ checkpoint }, blobs, snapshot] = [await miniature(), newFolder(), newFolder()]
    fs.readdirSync(checkpoint).forEach((name, index) => {
      fs.copyFileSync(path.join(checkpoint, name), path.join(blobs, `${index}`))
      fs.symlinkSync(path.join(blobs, `${index}`), path.join(snapshot, name))
    })
    assertSameSamples(await speak(load(t, { model: snapshot, cacheDir: newFolder() })), await speak(load(t)))
  })

  test("that has files in place of links and no blobs, as Python's tools leave it on Windows, is used", async (t) => {
    const [cacheDir, commit] = [newFolder(), 'c'.repeat(40)]
    const repository = path.join(cacheDir, 'hub', 'models--some--voice')
    fs.cpSync((await miniature()).checkpoint, path.join(repository, 'snapshots', commit), { recursive: true })
    fs.mkdirSync(path.join(repository, 'refs'))
    fs.writeFileSync(path.join(repository, 'refs', 'main'), commit)
    assertSameSamples(await speak(load(t, { model: 'some/voice', cacheDir, offline: true })), await speak(load(t)))
  })
})

describe("an engine's file", () => {
  async function openCopy(t) {
    const model = path.join(newFolder(), 'model.gguf')
    fs.copyFileSync((await miniature()).gguf, model)
    const engine = await load(t, { model })
    return { model, engine, expected: await speak(engine) }
  }

  test('can be renamed, and the engine speaks on', async (t) => {
    const { model, engine, expected } = await openCopy(t)
    fs.renameSync(model, `${model}.old`)
    assertSameSamples(await speak(engine), expected)
  })

  test('can be deleted, at the latest once the engine is disposed, and the engine speaks on', async (t) => {
    const { model, engine, expected } = await openCopy(t)
    const refusal = await fs.promises.unlink(model).catch((error) => error)
    // Some versions and file systems of Windows keep a file that is mapped.
    assert.ok(!refusal || process.platform === 'win32')
    assertSameSamples(await speak(engine), expected)
    await engine.dispose()
    if (refusal) fs.unlinkSync(model)
    assert.deepEqual(fs.readdirSync(path.dirname(model)), [])
  })

  test('can be replaced by a conversion, which only later engines see', async (t) => {
    const { model, engine, expected } = await openCopy(t)
    await convert((await miniature()).checkpoint, model, { dtype: 'f16' })
    assert.ok((await inspect(model)).stages.some(({ types }) => types.f16 > 0))
    assertSameSamples(await speak(engine), expected)
    assert.notDeepEqual((await speak(load(t, { model }))).samples, expected.samples)
    await engine.dispose()
    assert.deepEqual(fs.readdirSync(path.dirname(model)), ['model.gguf'])
  })

  test('is no danger to the process when something is copied over it', async (t) => {
    const { model, engine, expected } = await openCopy(t)
    const overwrite = () => fs.writeFileSync(model, 'shorter')
    if (process.platform === 'win32') {
      assert.throws(overwrite)
      assertSameSamples(await speak(engine), expected)
    } else {
      overwrite()
      await assert.rejects(speak(engine), { code: 'ERR_MODEL_INVALID', message: /written to while it was open/ })
    }
  })

  test('is free to be overwritten once the engine is disposed', async (t) => {
    const { model, engine } = await openCopy(t)
    await engine.dispose()
    fs.writeFileSync(model, 'shorter')
    await assert.rejects(load(t, { model }), { code: 'ERR_MODEL_INVALID' })
  })
})

test('a file: URL with a broken escape is a wrong option', async (t) => {
  const url = new URL('file:///tmp/100%zz.wav')
  const audio = await speak(load(t))
  for (const attempt of [audio.save(url), inspect(url), load(t, { model: url })].map((promise) =>
    promise.catch(Object),
  ))
    assert.equal((await attempt).code, 'ERR_INVALID_OPTION')
})

test(
  'saving over a private file, through a link, keeps both',
  { skip: process.platform === 'win32' && 'Windows has no such permissions' },
  async (t) => {
    const [audio, folder] = [await speak(load(t)), newFolder()]
    const [file, link] = ['private.wav', 'link.wav'].map((name) => path.join(folder, name))
    fs.writeFileSync(file, 'old', { mode: 0o600 })
    fs.symlinkSync(file, link)
    await audio.save(link)
    assert.ok(fs.lstatSync(link).isSymbolicLink() && fs.readFileSync(file).equals(audio.toWav()))
    assert.equal(fs.statSync(file).mode & 0o777, 0o600)
  },
)
