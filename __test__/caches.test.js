'use strict'
// What becomes of a cache: it is copied, damaged, or relied on offline.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { assertSameSamples, load, miniature, scratch } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { CLI, succeed } = require('./support/programs')

const newFolder = () => fs.mkdtempSync(path.join(scratch, 'cache-'))
const speak = async (engine, options) => (await engine).synthesize('Hello there.', { seed: 1, ...options })

/** A hub with the files of `folder`, and the command line with an empty cache for it. */
async function serve(t, folder) {
  const [hub, cacheDir] = [await serveHub(folder), newFolder()]
  t.after(hub.close)
  const run = async (command, ...flags) => {
    const parameters = [CLI, command, ...flags, '--json', '--cache-dir', cacheDir]
    return JSON.parse((await succeed(process.execPath, parameters, { env: hub.env })).stdout)
  }
  return { cacheDir, run }
}

/** The same, once `model` has been pulled. */
async function warm(t, folder, model = 'some/voice') {
  const { cacheDir, run } = await serve(t, folder)
  const say = () => run('say', 'Hi.', '--model', model, '--output', path.join(newFolder(), 'hi.wav'))
  return { cacheDir, run, say, pulled: await run('pull', model) }
}

function downloadedFile(cacheDir, ending) {
  const name = fs
    .readdirSync(cacheDir, { recursive: true })
    .find((name) => /snapshots/.test(name) && name.endsWith(ending))
  return path.join(cacheDir, name)
}

/** As a failing disk would: the size stays, and the time, which is first cut to whole seconds as an archive does. */
function overwrite(file, position, bytes) {
  const seconds = Math.floor(fs.statSync(file).mtimeMs / 1000)
  const content = fs.readFileSync(file)
  content.set(bytes, position)
  fs.writeFileSync(file, content)
  fs.utimesSync(file, seconds, seconds)
}

/** As `cp -rL`. Node 22's `cpSync` keeps the links inside a folder, even with `dereference`. */
function copyWithoutLinks(from, to) {
  if (!fs.statSync(from).isDirectory()) return fs.writeFileSync(to, fs.readFileSync(from))
  fs.mkdirSync(to, { recursive: true })
  for (const name of fs.readdirSync(from)) copyWithoutLinks(path.join(from, name), path.join(to, name))
}

test('a copy of a cache converts nothing again, whatever became of its times and links', async (t) => {
  const { cacheDir } = await warm(t, (await miniature()).checkpoint)
  const copies = [newFolder(), newFolder()]
  copyWithoutLinks(cacheDir, copies[0])
  fs.cpSync(cacheDir, copies[1], { recursive: true, verbatimSymlinks: true })
  fs.rmSync(cacheDir, { recursive: true })
  for (const copy of copies) {
    // Nothing can be built in an entry whose lock is a folder, even by a user whom permissions do not stop.
    const [entry] = fs.readdirSync(path.join(copy, 'converted'))
    fs.rmSync(path.join(copy, 'converted', entry, 'entry.lock'))
    fs.mkdirSync(path.join(copy, 'converted', entry, 'entry.lock'))
    const options = { model: 'some/voice', cacheDir: copy, offline: true, onProgress: assert.fail }
    assertSameSamples(await speak(load(t, options)), await speak(load(t)))
  }
})

test('a download that was cut short or altered comes again when it is next converted', async (t) => {
  const { cacheDir, run, pulled } = await warm(t, (await miniature()).checkpoint)
  const [download, expected] = [downloadedFile(cacheDir, '.onnx'), fs.readFileSync(pulled.path)]
  const middle = fs.statSync(download).size >> 1
  for (const damage of [() => fs.truncateSync(download, middle), () => overwrite(download, middle, [1, 2, 3, 4])]) {
    damage()
    fs.rmSync(path.join(cacheDir, 'converted'), { recursive: true })
    assert.ok(fs.readFileSync((await run('pull', 'some/voice')).path).equals(expected))
  }
})

test('a downloaded GGUF file that was cut short comes again', async (t) => {
  const folder = newFolder()
  fs.copyFileSync((await miniature()).gguf, path.join(folder, 'model.gguf'))
  const { cacheDir, say } = await warm(t, folder)
  fs.truncateSync(downloadedFile(cacheDir, '.gguf'), 5000)
  assert.ok((await say()).duration > 0)
})

test('a damaged conversion is made again, at once if loading shows it and next time if only speaking does', async (t) => {
  const { cacheDir, pulled } = await warm(t, (await miniature()).checkpoint)
  const [options, expected] = [{ model: 'some/voice', cacheDir, offline: true }, await speak(load(t))]
  const speakOnce = async () => {
    const engine = await load(t, options)
    return speak(engine).finally(() => engine.dispose())
  }
  overwrite(pulled.path, 0, Buffer.alloc(64))
  assertSameSamples(await speakOnce(), expected)
  const half = fs.statSync(pulled.path).size >> 1
  overwrite(pulled.path, half, Buffer.alloc(half, 0xff))
  await assert.rejects(speakOnce(), { code: 'ERR_MODEL_INVALID', message: /cached model was damaged/ })
  assertSameSamples(await speakOnce(), expected)
})

test('Kokoro speaks offline after pull, in every voice that the hub had, and so does the file from convert', async (t) => {
  const folder = newFolder()
  fs.cpSync((await miniature('kokoro')).checkpoint, folder, { recursive: true })
  fs.copyFileSync(path.join(folder, 'voices', 'af_heart.bin'), path.join(folder, 'voices', 'bm_lewis.bin'))
  const { cacheDir, run, pulled } = await warm(t, folder, 'kokoro')
  const engine = await load(t, { model: 'kokoro', cacheDir, offline: true })
  const expected = await speak(load(t, { model: (await miniature('kokoro')).gguf }))
  assertSameSamples(await speak(engine), expected)
  assertSameSamples(await speak(engine, { voice: 'bm_lewis', language: 'en-US' }), expected)
  const missing = engine.info.voices.filter((voice) => !fs.existsSync(path.join(folder, 'voices', `${voice}.bin`)))
  assert.deepEqual(
    pulled.warnings.map((warning) => /voices\/(\w+)/.exec(warning)[1]),
    missing,
  )

  const model = path.join(newFolder(), 'kokoro.gguf')
  fs.truncateSync(downloadedFile(cacheDir, 'af_heart.bin'), 100)
  await run('convert', 'kokoro', '--output', model)
  assertSameSamples(await speak(load(t, { model, cacheDir: newFolder(), offline: true })), expected)
})

test("from a mirror without Kokoro's voices, pull is not ready, and convert warns", async (t) => {
  const folder = newFolder()
  fs.cpSync((await miniature('kokoro')).checkpoint, folder, { recursive: true })
  fs.rmSync(path.join(folder, 'voices'), { recursive: true })
  const { run } = await serve(t, folder)
  await assert.rejects(run('pull', 'kokoro'), /but not the default voice/)
  const { warnings } = await run('convert', 'kokoro', '--output', path.join(folder, 'kokoro.gguf'))
  assert.match(warnings.join(), /no voice built in/)
})
