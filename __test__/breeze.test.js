'use strict'
// Breeze through the public API, on random weights. `npm run parity -- breeze --update` makes the expected samples.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')

const { Engine, Voice, convert, inspect, quantize } = require('../index')
const expected = require('./fixtures/breeze/expected.json')
const { UNSHAPED, writeSynthetic } = require('./support/engines')
const { scratchFolder } = require('./support/programs')
const { assertAgrees, exactAndDefault, readWav } = require('./support/samples')

const SHARED = path.join(__dirname, '..', '..', 'shared', 'fixtures', 'breeze-mini')
const SAMPLES_PER_FRAME = 1920
const LEAST_DECIBELS = 80
const GREEDY = { temperature: 0, normalize: false }
const CLIP = Float32Array.from({ length: 47_001 }, (_, index) => Math.sin(index * index * 0.731))

const scratch = scratchFolder()
const inScratch = (name) => path.join(scratch, name)
const checkpoint = inScratch('checkpoint')
const load = (model, options) =>
  Engine.load({ model, device: 'cpu', threads: 1, cacheDir: inScratch('cache'), ...options })

async function collect(stream) {
  const chunks = []
  for await (const { samples } of stream) if (samples.length > 0) chunks.push(samples)
  return chunks
}

/** A version 1 voice file, from the format's description. */
function voiceFile(transcript, frames) {
  const numbers = (values) => Buffer.from(Uint32Array.from(values).buffer)
  const header = numbers([1, 24_000, 16, frames.length, Buffer.byteLength(transcript)])
  return Buffer.concat([Buffer.from('BRZV'), header, Buffer.from(transcript), numbers(frames.flat())])
}

before(() => writeSynthetic('breeze', checkpoint, { miniature: true }))

describe('the synthetic miniature', () => {
  let engine
  before(async () => (engine = await load(checkpoint, { quantization: 'f32' })))
  after(() => engine.dispose())

  test('says what its licence forbids', () => assert.match(engine.info.license, /non-commercial use only/))

  for (const { name, text, options, samples: reference } of expected.cases) {
    test(`the miniature agrees with transformers and qwen-tts in the case '${name}'`, async (t) => {
      const clip = options.reference && { reference: { ...options.reference, audio: CLIP } }
      for (const [math, least] of exactAndDefault(LEAST_DECIBELS)) {
        const engine = await load(checkpoint, { quantization: 'f32', ...math })
        t.after(() => engine.dispose())
        const { samples, warnings } = await engine.synthesize(text, { ...options, ...clip, ...GREEDY })
        const kept = samples.filter((_, index) => index % reference.step === 0)
        assertAgrees(kept, reference.values, least, name)
        assert.match(warnings.join(), new RegExp(`limit of ${options.maxFrames} frames`))
      }
    })
  }

  test('streams one frame first, then longer chunks, and a seed gives the same samples again', async () => {
    const options = { seed: 5, maxFrames: 20, ...UNSHAPED }
    const chunks = await collect(engine.stream('Hello there.', options))
    const frames = chunks.map((chunk) => chunk.length / SAMPLES_PER_FRAME)
    assert.deepEqual(frames, [1, 2, 3, 5, 7, 2])
    const streamed = Float32Array.from(chunks.flatMap((chunk) => [...chunk]))
    assert.deepEqual((await engine.synthesize('Hello there.', options)).samples, streamed)
    assert.notDeepEqual((await engine.synthesize('Hello there.', { ...options, seed: 6 })).samples, streamed)
  })

  test('requests that run together sound as they do alone', async () => {
    const requests = [{ seed: 1 }, { seed: 2, instruction: 'calm', guidance: 3 }, { seed: 3, topP: 0.7 }]
    const speak = async (options) => (await engine.synthesize('One. Two.', { maxFrames: 6, ...options })).samples
    const together = await Promise.all(requests.map(speak))
    for (const [index, options] of requests.entries()) assert.deepEqual(await speak(options), together[index])
  })

  test("a voice is saved in the port's format, and speaks as its reference does", async () => {
    const reference = { audio: CLIP, text: ' 你好, friend ' }
    const voice = await engine.createVoice(reference)
    const file = path.join(checkpoint, 'friend.breeze')
    await voice.save(file)
    const frames = Array.from({ length: 25 }, (_, frame) => expected.clip.slice(16 * frame, 16 * frame + 16))
    assert.deepEqual(fs.readFileSync(file), voiceFile('你好, friend', frames))
    const { samples } = await engine.synthesize('Hello.', { reference, seed: 1 })
    for (const choice of [voice, file, 'friend']) {
      assert.deepEqual((await engine.synthesize('Hello.', { voice: choice, seed: 1 })).samples, samples)
    }
  })

  test('vocal events reach the model as they are written', async () => {
    const speak = async (normalize) =>
      (
        await engine.synthesize('Well (clears throat) 好 [笑] yes.', {
          normalize,
          language: 'en',
          seed: 1,
          ...UNSHAPED,
        })
      ).samples
    assert.deepEqual(await speak(true), await speak(false))
  })

  test('options that cannot be honoured are refused with a reason', async () => {
    const reference = { audio: CLIP, text: 'Words.' }
    for (const [options, code, message] of [
      [{ guidance: 4 }, 'ERR_INVALID_OPTION', /instruction/],
      [{ guidance: 4, instruction: ' ' }, 'ERR_INVALID_OPTION', /instruction/],
      [{ reference: { audio: CLIP } }, 'ERR_INVALID_OPTION', /words of the clip/],
      [{ reference: { ...reference, audio: CLIP.subarray(0, 999) } }, 'ERR_INVALID_AUDIO', /too short/],
      [{ reference, voice: 'friend' }, 'ERR_INVALID_OPTION', /both/],
      [{ voice: 'nobody' }, 'ERR_INVALID_OPTION', /Unknown voice 'nobody'/],
      [{ voice: path.join(checkpoint, 'config.json') }, 'ERR_INVALID_OPTION', /not a Breeze voice/],
      [{ language: 'fr' }, 'ERR_INVALID_OPTION', /en, zh/],
      [{ instruction: '7'.repeat(3000) }, 'ERR_LIMIT', /instruction/],
    ]) {
      await assert.rejects(engine.synthesize('Hello.', options), { code, message })
    }
  })
})

describe('converting and quantizing', () => {
  const source = inScratch('f16.gguf')
  const stagesOf = async (file) => Object.fromEntries((await inspect(file)).stages.map((stage) => [stage.name, stage]))
  before(() => convert(checkpoint, source))

  for (const type of ['q8_0', 'q6_k', 'q4_k', 'q3_k', 'q2_k']) {
    test(`${type} speaks, and its codec is bit for bit that of the F16 file`, async (t) => {
      const file = inScratch(`${type}.gguf`)
      const { warnings } = await quantize(source, file, { type })
      assert.equal(/top end/.test(warnings.join()), type !== 'q8_0')
      const { backbone, vocoder, clone } = await stagesOf(file)
      assert.ok(backbone.types[type] > 0)
      assert.deepEqual(Object.keys({ ...vocoder.types, ...clone.types }), ['f32'])
      // The codec's tensors come last.
      const codecOf = (name) => fs.readFileSync(name).subarray(-(vocoder.bytes + clone.bytes))
      assert.ok(codecOf(file).equals(codecOf(source)))

      const engine = await load(file)
      t.after(() => engine.dispose())
      const { samples } = await engine.synthesize('Hello.', { instruction: 'calm', guidance: 2, ...UNSHAPED })
      assert.ok(samples.length === 4 * SAMPLES_PER_FRAME && samples.every((sample) => Math.abs(sample) < 1))
    })
  }

  test('the depth decoder can have a type of its own', async () => {
    const file = inScratch('mixed.gguf')
    assert.deepEqual((await quantize(source, file, { type: 'q4_k', depth: 'q8_0' })).warnings, [])
    const { backbone, depth } = await stagesOf(file)
    assert.ok(backbone.types.q4_k > 0)
    assert.deepEqual(Object.keys(depth.types), ['f32', 'q8_0'])
  })

  test('a checkpoint without its codec is refused, with the way to get it', async () => {
    const [folder, output] = [inScratch('incomplete'), inScratch('never.gguf')]
    fs.cpSync(checkpoint, folder, { recursive: true })
    fs.rmSync(path.join(folder, 'audio_tokenizer'), { recursive: true })
    const message = /audio_tokenizer\/.*huggingface\.co\/BreezeBlue\/Breeze-TTS-2/
    await assert.rejects(convert(folder, output), { code: 'ERR_MODEL_INVALID', message })
    assert.ok(!fs.existsSync(output))
  })
})

describe('the independent miniature', { skip: !fs.existsSync(SHARED) && 'needs ../shared' }, () => {
  const readCases = () => JSON.parse(fs.readFileSync(path.join(SHARED, 'cases.json'), 'utf8'))
  let engine
  before(async () => (engine = await load(path.join(SHARED, 'checkpoint'), { quantization: 'f32' })))
  after(() => engine.dispose())

  test('that miniature agrees with the audio of every case', async (t) => {
    for (const [math, least] of exactAndDefault(LEAST_DECIBELS)) {
      const engine = await load(path.join(SHARED, 'checkpoint'), { quantization: 'f32', ...math })
      t.after(() => engine.dispose())
      for (const { name, text, options, wav } of readCases()) {
        if (options.reference) options.reference.audio = path.join(SHARED, options.reference.audio)
        const { samples } = await engine.synthesize(text, { ...options, ...GREEDY })
        assertAgrees(samples, readWav(path.join(SHARED, wav)), least, name)
      }
    }
  })

  test('keeps the voice of its first sentence for the next', async () => {
    const { text, codes, options } = readCases().find(({ name }) => name === 'stop')
    const settings = { ...options, temperature: 0, ...UNSHAPED }
    const both = await engine.synthesize(`${text} See you soon.`, settings)
    const second = await engine.synthesize('See you soon.', { ...settings, voice: new Voice(voiceFile(text, codes)) })
    assert.ok(second.samples.length > 0)
    assert.deepEqual(both.samples.subarray(codes.length * SAMPLES_PER_FRAME), second.samples)
  })
})
