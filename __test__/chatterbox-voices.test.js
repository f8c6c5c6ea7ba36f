'use strict'
// Chatterbox's cloning, saved voices and watermark, on miniatures with random weights.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { nativeMemory, quantize } = require('..')
const { CLIP, FIXTURES, relativeError } = require('./support/chatterbox')
const { UNSHAPED, assertSameSamples, collect, load, miniature, scratch } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { start } = require('./support/programs')

const [ENGLISH, MULTILINGUAL, TURBO] = ['chatterbox', 'chatterbox-multilingual', 'chatterbox-turbo']
const WATERMARKER = 'perth_net_250000.pth.tar'
const TEXT = 'Hello there.'
const BRIEF = { seed: 1, maxFrames: 10 }

const loadMiniature = async (t, name, options) => load(t, { model: (await miniature(name)).gguf, ...options })

/** A saved voice is a safetensors file. */
function tensorsOf(voice) {
  const bytes = Buffer.from(voice.toBytes())
  const data = 8 + bytes.readUInt32LE(0)
  const entries = Object.entries(JSON.parse(bytes.subarray(8, data))).filter(([, entry]) => entry.data_offsets)
  const values = ([from, to]) => [...new Float32Array(new Uint8Array(bytes.subarray(data + from, data + to)).buffer)]
  return Object.fromEntries(entries.map(([name, entry]) => [name, values(entry.data_offsets)]))
}

/** A checkpoint as its makers publish it, which has no watermarker. */
async function withoutWatermarker(name) {
  const folder = path.join(scratch, name)
  fs.cpSync((await miniature(TURBO)).checkpoint, folder, { recursive: true })
  fs.rmSync(path.join(folder, WATERMARKER))
  return folder
}

for (const name of [ENGLISH, MULTILINGUAL, TURBO]) {
  test(`${name} clones a clip as its makers do`, async (t) => {
    const expected = JSON.parse(fs.readFileSync(path.join(FIXTURES, `${name}.front.json`), 'utf8')).voice
    const actual = tensorsOf(await (await loadMiniature(t, name)).createVoice({ audio: CLIP }))
    for (const part of ['mel', 'x_vector', 'speaker']) {
      const error = relativeError(actual[part], expected[part])
      assert.ok(error < 1e-4, `${part} is off by ${error}`)
    }
    assert.deepEqual([actual.t3_tokens, actual.flow_tokens], [expected.t3_tokens, expected.flow_tokens])
  })
}

test('a reference, its voice and the saved file speak alike, and the next call has the built-in voice', async (t) => {
  const { checkpoint } = await miniature(ENGLISH)
  const engine = await load(t, { model: checkpoint, cacheDir: scratch })
  const builtIn = await engine.synthesize(TEXT, BRIEF)
  const reference = { audio: CLIP.subarray(20_000, 60_000) }
  const [cloned, voice] = [await engine.synthesize(TEXT, { ...BRIEF, reference }), await engine.createVoice(reference)]
  assert.notDeepEqual(cloned.samples, builtIn.samples)
  await voice.save(path.join(checkpoint, 'mine.voice'))
  for (const each of [voice, path.join(checkpoint, 'mine.voice'), 'mine'])
    assertSameSamples(await engine.synthesize(TEXT, { ...BRIEF, voice: each }), cloned)
  for (const each of [undefined, 'default', path.join(checkpoint, 'conds.pt')])
    assertSameSamples(await engine.synthesize(TEXT, { ...BRIEF, voice: each }), builtIn)
})

test("the makers' and tts-cpp's voice files speak alike, in any variant", async (t) => {
  for (const name of [MULTILINGUAL, TURBO]) {
    const engine = await loadMiniature(t, name)
    const speak = (file) => engine.synthesize(TEXT, { ...BRIEF, voice: path.join(FIXTURES, 'voices', file) })
    assertSameSamples(await speak('folder'), await speak('conds.pt'))
  }
})

test('the cloning models are freed after use, and quantizing or a memory mode changes no voice', async (t) => {
  const engine = await loadMiniature(t, TURBO)
  const heldWhenIdle = async () => engine.trim().then(() => nativeMemory().bytes)
  await engine.synthesize(TEXT, BRIEF)
  const before = await heldWhenIdle()
  const voice = await engine.createVoice({ audio: CLIP })
  assert.equal(await heldWhenIdle(), before)

  const model = path.join(scratch, 'turbo-q8_0.gguf')
  await quantize((await miniature(TURBO)).gguf, model, { type: 'q8_0' })
  const sparing = await load(t, { model, memoryMode: 'low_cpu_ram' })
  assert.deepEqual((await sparing.createVoice({ audio: CLIP })).toBytes(), voice.toBytes())
})

test('cloning can be aborted, and what is no voice is refused with the reason', async (t) => {
  const [engine, english] = [await loadMiniature(t, TURBO), await loadMiniature(t, ENGLISH)]
  const controller = new AbortController()
  const aborted = engine.createVoice({ audio: CLIP, signal: controller.signal })
  setImmediate(() => controller.abort())
  await assert.rejects(aborted, { name: 'AbortError' })

  const badClip = (message) => ({ code: 'ERR_INVALID_AUDIO', message })
  await assert.rejects(engine.createVoice({ audio: CLIP.subarray(0, 100_000) }), badClip(/at least 5 s/))
  await assert.rejects(english.createVoice({ audio: CLIP.subarray(0, 20_000) }), badClip(/at least 1 s/))
  await assert.rejects(engine.createVoice({ audio: new Float32Array(200_000) }), badClip(/silent/))
  const samples = path.join(__dirname, '..', 'src', 'weights', 'formats', 'samples')
  for (const [voice, message] of [
    ['nobody', /Unknown voice 'nobody'/],
    [path.join(__dirname, 'fixtures', 'audio', 'tone.flac'), /a clip goes in reference/],
    [path.join(samples, 'module.pt'), /asks to run/],
    [path.join(samples, 'floats.safetensors'), /not a whole Chatterbox voice/],
    [samples, /speaker_emb\.npy does not exist/],
  ])
    await assert.rejects(engine.synthesize(TEXT, { voice }), { code: 'ERR_INVALID_OPTION', message })
})

test('speech is marked unless that is turned off, whole or streamed, and keeps its length', async (t) => {
  const engine = await loadMiniature(t, TURBO)
  const [text, options] = ['Hello there. See you soon.', { seed: 1, maxFrames: 40, ...UNSHAPED }]
  const whole = async (watermark) => [...(await engine.synthesize(text, { ...options, watermark })).samples]
  const streamed = async (watermark) =>
    (await collect(engine.stream(text, { ...options, watermark }))).flatMap(({ samples }) => [...samples])
  for (const speak of [whole, streamed]) {
    const [marked, plain] = [await speak(undefined), await speak(false)]
    assert.deepEqual(await speak(true), marked)
    assert.equal(marked.length, plain.length)
    for (let from = 0; from < plain.length; from += 4800) {
      const part = (samples) => samples.slice(from, from + 4800)
      const change = relativeError(part(marked), { length: part(plain).length, step: 1, values: part(plain) })
      assert.ok(change > 1e-3 && change < 0.5, `the samples from ${from} change by ${change}`)
    }
  }
})

test("without the watermark's weights nothing is spoken, and the error gives the ways out", async (t) => {
  const engine = await load(t, { model: await withoutWatermarker('offline'), cacheDir: scratch, offline: true })
  const advice = /Set `watermark` to the path of perth_net_250000.*`watermark: false`/
  await assert.rejects(engine.synthesize(TEXT, BRIEF), { code: 'ERR_MODEL_NOT_FOUND', message: advice })
  await assert.rejects(collect(engine.stream(TEXT, BRIEF)), { code: 'ERR_MODEL_NOT_FOUND', message: advice })
  const watermark = path.join((await miniature(TURBO)).checkpoint, WATERMARKER)
  await assert.rejects(engine.synthesize(TEXT, { watermark }), {
    code: 'ERR_INVALID_OPTION',
    message: /is not Perth's/,
  })
  await assert.rejects(engine.synthesize(TEXT, { watermark: 1 }), { code: 'ERR_INVALID_OPTION' })
  assert.ok((await engine.synthesize(TEXT, { ...BRIEF, watermark: false })).duration > 0)
})

test("a named model loads although the watermark's download fails, and then speaks only if told to go unmarked", async (t) => {
  const hub = await serveHub(await withoutWatermarker('served'))
  t.after(hub.close)
  const output = path.join(scratch, 'named.wav')
  const env = { ...hub.env, BREEZE_CACHE_DIR: path.join(scratch, 'named') }
  const command = [path.join(__dirname, '..', 'bin', 'breeze-tts.js'), 'say', TEXT, '--model', TURBO, '-o', output]
  const say = (...flags) => start(process.execPath, [...command, '--max-frames', '5', ...flags], { env }).ended
  assert.match((await say()).stderr, /The watermark needs its weights.*Cannot get perth_net_250000/s)
  assert.ok(!fs.existsSync(output))
  assert.equal((await say('--watermark', 'off')).status, 0)
  assert.ok(fs.statSync(output).size > 44)
})
