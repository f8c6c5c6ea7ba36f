'use strict'
// `breeze-tts check` must pass real models and fail broken ones.

const assert = require('node:assert/strict')
const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { inspect } = require('..')
const { compareDevices } = require('../lib/cli/trials')
const { modelNames } = require('../lib/tools')
const { kokoroVoices } = require('../quality/kokoro-voices')
const { assertPassesCheck, runCheck } = require('./support/check')
const { miniature, scratch } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { CLI, succeed } = require('./support/programs')

const ON_CPU = ['--device', 'cpu', '--threads', '1']

test('it passes the default voice, in a report that shows no folder', async () => {
  const { stdout } = await succeed(process.execPath, [CLI, 'check', ...ON_CPU])
  assert.match(stdout, /^pass +files +3 intact$/m)
  assert.match(stdout, /^pass +consonants /m)
  assert.match(stdout, /^Passed/m)
  assert.doesNotMatch(stdout, /(^|\s)(\/|[A-Z]:\\)/)
})

test('it passes Kokoro, in English and in another language', async () => {
  for (const voice of ['af_heart', 'zf_xiaobei'])
    await assertPassesCheck(['kokoro', '--voice', path.join(kokoroVoices(), `${voice}.bin`), ...ON_CPU])
})

for (const name of modelNames()) {
  test(`it fails ${name} on random weights`, async () => {
    const { gguf } = await miniature(name)
    const { failed, model, files } = await runCheck([gguf, ...ON_CPU])
    assert.ok(failed[0] === 'weights' && failed.length > 1, `${failed}`)
    const sha256 = createHash('sha256').update(fs.readFileSync(gguf)).digest('hex')
    assert.deepEqual(files, [{ name: model, bytes: fs.statSync(gguf).size, sha256, isIntact: null }])
  })
}

/** Shuffles the floats of a GGUF file's tensor in place. Its header ends with the tensors, whose data is aligned. */
function shuffle(file, wanted) {
  const [name, offsets] = [Buffer.from(wanted), []]
  let [at, target] = [file.indexOf(name) - 8]
  for (let length; (length = Number(file.readBigUInt64LE(at))) > 0 && length < 64;) {
    const axes = Array.from({ length: file.readUInt32LE(at + 8 + length) }, (_, axis) => at + 12 + length + 8 * axis)
    at += 12 + length + 8 * axes.length + 12
    target ??= axes.reduce((count, place) => count * file.readUInt32LE(place), 1)
    offsets.push(Number(file.readBigUInt64LE(at - 8)))
  }
  const values = new Float32Array(file.buffer, file.byteOffset + Math.ceil(at / 32) * 32 + offsets[0], target)
  for (let [index, state] = [values.length - 1, 1]; index > 0; index--) {
    const other = (state = (state * 48271) % 2147483647) % (index + 1)
    ;[values[index], values[other]] = [values[other], values[index]]
  }
}

// Only the first two can be told by the sound.
for (const [layer, isAudible] of [
  ['decoder.steps.0.upsample.weight', true],
  ['encoder.layers.0.expand.weight', true],
  ['flow.couplings.1.layers.1.filter.weight', false],
  ['durations.couplings.2.layers.1.pointwise.weight', false],
]) {
  test(`it fails the default voice with ${layer} shuffled, and names the layer`, async () => {
    const [file, model] = [fs.readFileSync((await inspect('piper')).path), path.join(scratch, 'shuffled.gguf')]
    shuffle(file, layer)
    fs.writeFileSync(model, file)
    const { findings, failed } = await runCheck([model, ...ON_CPU])
    assert.deepEqual(findings[1], { name: 'weights', passed: false, detail: `${layer} looks random` })
    assert.equal(failed.includes('vowels'), isAudible)
  })
}

test('it names a download that is damaged, and then runs nothing', async (t) => {
  const [hub, cache] = [await serveHub((await miniature()).checkpoint), path.join(scratch, 'damaged')]
  t.after(hub.close)
  const check = () => runCheck(['someone/voice', '--cache-dir', cache, ...ON_CPU], { env: hub.env })
  assert.ok((await check()).files.every(({ isIntact }) => isIntact))
  const download = fs.readdirSync(cache, { recursive: true }).find((name) => name.endsWith('.onnx'))
  fs.appendFileSync(path.join(cache, download), 'x')
  const { findings } = await check()
  assert.equal(findings.length, 1)
  assert.match(findings[0].detail, /^someone\/voice\/.*\.onnx at cccccccc: damaged/)
})

test('a GPU may round otherwise than the CPU, but not speak otherwise', () => {
  const onCpu = { seconds: 5, level: -20, pitched: 0.9, samples: Float32Array.of(1, 0) }
  const close = compareDevices({ ...onCpu, seconds: 5.2, samples: Float32Array.of(1, 0.001) }, onCpu)
  assert.ok(close.passed && close.detail.endsWith('agree to 60 dB'), close.detail)
  for (const fault of [{ seconds: 12 }, { level: -30 }, { pitched: 0.2 }])
    assert.equal(compareDevices({ ...onCpu, ...fault }, onCpu).passed, false)
})
