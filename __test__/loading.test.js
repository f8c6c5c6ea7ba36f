'use strict'
// Finding, converting and opening models.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { Engine, convert, devices, inspect, quantize } = require('..')
const { assertNothingHeld, assertSameSamples, load, miniature, scratch } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { CLI, succeed } = require('./support/programs')

const newFolder = () => fs.mkdtempSync(path.join(scratch, 'my models '))
const filesIn = (folder) => fs.readdirSync(folder, { recursive: true }).map(String)
const speak = async (engine) => (await engine).synthesize('Hello there.', { seed: 1 })

/** Runs the command line, which has an environment of its own, for the path of a model's GGUF file. */
async function pull(model, cacheDir, env) {
  const parameters = [CLI, 'pull', model, '--json', '--cache-dir', cacheDir]
  return JSON.parse((await succeed(process.execPath, parameters, { env })).stdout).path
}

test('a model opens by folder, file, URL or relative path, and from a read-only folder', async (t) => {
  const [{ checkpoint, gguf }, cacheDir, folder] = [await miniature(), newFolder(), newFolder()]
  const expected = await speak(load(t))
  fs.cpSync(checkpoint, folder, { recursive: true })
  const names = filesIn(folder)
  fs.chmodSync(folder, 0o555)
  t.after(() => fs.chmodSync(folder, 0o755))
  for (const model of [
    folder,
    ...names.map((name) => path.join(folder, name)),
    pathToFileURL(gguf),
    path.relative('.', gguf),
  ]) {
    assertSameSamples(await speak(load(t, { model, cacheDir })), expected)
  }
  assert.deepEqual(filesIn(folder), names)
  assert.equal(filesIn(cacheDir).filter((name) => name.endsWith('.gguf')).length, 1)
})

test('a file that is not a model is an error that says what it is', async () => {
  const { checkpoint, gguf } = await miniature()
  const text = (value) => Buffer.concat([Buffer.from([value.length, 0, 0, 0, 0, 0, 0, 0]), Buffer.from(value)])
  const noTensorsOneKey = Buffer.from('474755460300000000000000000000000100000000000000', 'hex')
  const chatModel = Buffer.concat([
    noTensorsOneKey,
    text('general.architecture'),
    Buffer.from([8, 0, 0, 0]),
    text('llama'),
  ])
  const pointer = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n'
  const onnx = filesIn(checkpoint).find((name) => name.endsWith('.onnx'))
  for (const [name, contents, message] of [
    ['a.gguf', pointer, /Git LFS pointer/],
    [onnx, pointer, /Git LFS pointer/],
    ['a.gguf', '<!DOCTYPE html><title>404</title>', /HTML page/],
    [`${onnx}.json`, '<html>', /HTML page/],
    ['a.gguf', fs.readFileSync(gguf).subarray(0, -1000), /truncated/],
    ['a.gguf', chatModel, /'llama' model, not of a speech model/],
    ['a.gguf', '', /is empty/],
  ]) {
    const folder = newFolder()
    fs.cpSync(checkpoint, folder, { recursive: true })
    fs.writeFileSync(path.join(folder, name), contents)
    await assert.rejects(Engine.load({ model: path.join(folder, name), cacheDir: folder }), {
      code: 'ERR_MODEL_INVALID',
      message,
    })
  }
})

test('a missing model, device or option is an error that says what there is', async () => {
  const { gguf: model } = await miniature()
  for (const [options, code, message] of [
    ['pipr', 'ERR_MODEL_NOT_FOUND', /one of: piper/],
    [path.join(scratch, 'none.gguf'), 'ERR_MODEL_NOT_FOUND', /none\.gguf/],
    [newFolder(), 'ERR_MODEL_NOT_FOUND', /holds no GGUF file/],
    [{ offline: true, cacheDir: newFolder() }, 'ERR_MODEL_NOT_FOUND', /downloads are off/],
    [{ model, device: 'abacus' }, 'ERR_DEVICE', new RegExp(devices()[0].name)],
    [{ model, quantization: 'q1' }, 'ERR_INVALID_OPTION', /q8_0/],
    [{ model, threads: 0 }, 'ERR_INVALID_OPTION', /from 1 to 256/],
    [{ modle: model }, 'ERR_INVALID_OPTION', /It takes: model/],
    ['a\0b', 'ERR_INVALID_OPTION', /name or a path/],
    [5, 'ERR_INVALID_OPTION', /must be an object/],
  ]) {
    await assert.rejects(Engine.load(options), { code, message })
  }
  assertNothingHeld()
})

test('a cached model loads with no request', async (t) => {
  const [hub, cacheDir] = [await serveHub((await miniature()).checkpoint), newFolder()]
  t.after(hub.close)
  const model = 'some/voice'
  const first = await pull(model, cacheDir, hub.env)
  const { requests } = hub
  assert.ok(requests > 0)
  assert.equal(await pull(model, cacheDir, hub.env), first)
  assert.equal(hub.requests, requests)
  assertSameSamples(await speak(load(t, { model, cacheDir, offline: true })), await speak(load(t)))
})

test('loads that race, in one process and in several, convert once', async (t) => {
  const [{ checkpoint: model }, cacheDir] = [await miniature(), newFolder()]
  const converters = new Set()
  const racers = [0, 1, 2, 3].map((racer) => load(t, { model, cacheDir, onProgress: () => converters.add(racer) }))
  for (const audio of await Promise.all(racers.map(speak))) assertSameSamples(audio, await speak(load(t)))
  assert.equal(converters.size, 1)

  const shared = newFolder()
  const [first, ...others] = await Promise.all([0, 1, 2].map(() => pull(model, shared)))
  assert.deepEqual(others, [first, first])
  assert.ok(fs.readFileSync(first).equals(fs.readFileSync((await miniature()).gguf)))
})

test('convert, quantize and inspect agree with loading', async (t) => {
  const [{ checkpoint }, folder] = [await miniature(), newFolder()]
  const [full, half, small] = ['full', 'half', 'small'].map((name) => path.join(folder, `${name}.gguf`))
  const progress = []
  await convert(checkpoint, full, { dtype: 'f32', onProgress: (report) => progress.push(report) })
  await convert(checkpoint, half, { dtype: 'f16' })
  assert.deepEqual(await quantize(full, small, { type: 'q8_0' }), { warnings: [] })
  assert.ok(progress.at(-1).phase === 'convert' && progress.at(-1).loaded === progress.at(-1).total)

  const inspections = await Promise.all([full, half, small].map((file) => inspect(file)))
  const parameters = inspections.map(({ stages }) => stages.reduce((sum, stage) => sum + stage.parameters, 0))
  assert.deepEqual(parameters, Array(3).fill(parameters[0]))
  assert.ok(inspections[0].bytes > inspections[1].bytes && inspections[1].bytes > inspections[2].bytes)
  const engine = await load(t, { model: small })
  for (const [key, value] of Object.entries(inspections[2].info)) assert.deepEqual(engine.info[key], value, key)
  assertSameSamples(await speak(load(t, { model: full, quantization: 'q8_0', cacheDir: folder })), await speak(engine))
})

test('a conversion that fails or is aborted leaves its output as it was', async () => {
  const [{ checkpoint, gguf }, folder] = [await miniature(), newFolder()]
  const output = path.join(folder, 'model.gguf')
  fs.writeFileSync(output, 'precious')
  await assert.rejects(convert(gguf, output), { code: 'ERR_INVALID_OPTION' })
  await assert.rejects(convert(checkpoint, output, { dtype: 'f8' }), { code: 'ERR_INVALID_OPTION' })
  await assert.rejects(quantize(output, output), { code: 'ERR_MODEL_INVALID' })
  for (let delay = 0; fs.readFileSync(output, 'latin1') === 'precious'; delay += 1 + (delay >> 2)) {
    const signal = delay === 0 ? AbortSignal.abort() : AbortSignal.timeout(delay)
    const error = await convert(checkpoint, output, { signal }).catch((error) => error)
    assert.equal(error?.name, fs.readFileSync(output, 'latin1') === 'precious' ? 'AbortError' : undefined)
    assert.deepEqual(filesIn(folder), ['model.gguf'])
  }
})

test('an error in onProgress aborts the load with that error', async () => {
  const failure = new Error('no room for a progress bar')
  const onProgress = () => {
    throw failure
  }
  const options = { model: (await miniature()).checkpoint, cacheDir: newFolder(), onProgress }
  await assert.rejects(Engine.load(options), (error) => error === failure)
  assertNothingHeld()
})
