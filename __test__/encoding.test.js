'use strict'
// How encoding behaves, in any host. formats.test.js has what a decoder makes of the bytes.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { Audio, encode, play, save } = require('../index')
const { ENDLESS_TEXT, collect, load, madeUpClip, scratch } = require('./support/engines')

const audio = new Audio({ samples: madeUpClip(), sampleRate: 24_000 })
const invalid = (message) => ({ code: 'ERR_INVALID_OPTION', message })
const newFolder = () => fs.mkdtempSync(path.join(scratch, 'save-'))

/** Gives one chunk and then nothing for ever, and tells when it has been closed. */
function stuckSource() {
  const source = { asked: 0, isClosed: false }
  const next = () => (source.asked++ === 0 ? Promise.resolve({ value: audio }) : new Promise(() => {}))
  source[Symbol.asyncIterator] = () => ({ next, return: async () => void (source.isClosed = true) })
  return source
}

describe('save', () => {
  const SIGNATURES = {
    'a.wav': /^RIFF/,
    a: /^RIFF/,
    'take.1': /^RIFF/,
    'a.mp3.tmp': /^RIFF/,
    'a.MP3': /^\xff.{12}Info/s,
    'a.opus': /^OggS.*OpusHead/s,
    'a.ogg': /^OggS.*OpusHead/s,
    'a.flac': /^fLaC/,
    'a.aac': /^\xff\xf1/,
    'a.m4a': /^.{4}ftypM4A/s,
  }
  for (const [name, signature] of Object.entries(SIGNATURES)) {
    test(`picks the format of ${name}`, async () => {
      const file = path.join(newFolder(), name)
      await audio.save(file)
      assert.match(fs.readFileSync(file).toString('latin1', 0, 64), signature)
    })
  }

  test('writes what encode gives, and takes a format in place of the extension', async () => {
    const file = path.join(newFolder(), 'speech.webm')
    for (const format of ['wav', 'pcm', 'mulaw', 'alaw', 'mp3', 'opus', 'flac', 'aac', 'm4a']) {
      await audio.save(file, { format })
      assert.ok(fs.readFileSync(file).equals(await audio.encode(format)), format)
    }
    assert.ok(audio.toWav({ bitDepth: 32 }).equals(await audio.encode('wav', { bitDepth: 32 })))
  })

  test('leaves the folder as it was after a format that it lacks, a failing source or an abort', async () => {
    const folder = newFolder()
    const file = path.join(folder, 'old.mp3')
    fs.writeFileSync(file, 'from before')
    for (const name of ['a.webm', 'a.aiff', 'a.WMA'])
      await assert.rejects(audio.save(path.join(folder, name)), invalid(/Cannot write \.\w+ files.*\.mp3/))
    const failing = (function* () {
      yield audio
      throw new Error('No more')
    })()
    await assert.rejects(save(failing, file), /No more/)
    const [stop, source] = [new AbortController(), stuckSource()]
    setTimeout(() => stop.abort(), 50)
    await assert.rejects(save(source, file, { signal: stop.signal }), { code: 'ABORT_ERR' })
    assert.ok(source.isClosed)
    assert.deepEqual([fs.readdirSync(folder), fs.readFileSync(file, 'utf8')], [['old.mp3'], 'from before'])
  })

  test('fails on a wrong path before it reads its source', async () => {
    const source = stuckSource()
    await assert.rejects(save(source, path.join(scratch, 'absent', 'a.mp3')), { code: 'ERR_IO' })
    assert.deepEqual([source.asked, source.isClosed], [0, true])
  })
})

describe('encode', () => {
  test('gives the codes of G.711', async () => {
    const levels = new Audio({ samples: Float32Array.of(0, 1, -1), sampleRate: 8000 })
    assert.deepEqual([...(await levels.encode('mulaw'))], [0xff, 0x80, 0x00])
    assert.deepEqual([...(await levels.encode('alaw'))], [0xd5, 0xaa, 0x2a])
  })

  for (const [format, options, frameBytes, silence] of [
    ['mulaw', {}, 160, 0xff],
    ['alaw', {}, 160, 0xd5],
    ['pcm', { sampleRate: 16_000 }, 640, 0],
  ]) {
    test(`gives ${format} in exact frames, the last one padded with silence`, async () => {
      const cuts = [0, 1, 700, 701, 20_000, 35_000]
      const chunks = cuts.slice(1).map((end, index) => ({ ...audio, samples: audio.samples.slice(cuts[index], end) }))
      const frames = await collect(encode(chunks, { format, frameMs: 20, ...options }))
      const whole = await Audio.concat(chunks).encode(format, options)
      assert.deepEqual(
        frames.map(({ length }) => length),
        Array(73).fill(frameBytes),
      )
      const padding = Buffer.alloc(73 * frameBytes - whole.length, silence)
      assert.ok(padding.length > 0 && Buffer.concat(frames).equals(Buffer.concat([whole, padding])))
    })
  }

  test('takes a stream of speech, and stops it when it is left', async (t) => {
    const engine = await load(t)
    const pcm = await collect(encode(engine.stream('One. Two.', { seed: 1 }), { format: 'pcm' }))
    assert.ok(Buffer.concat(pcm).equals((await engine.synthesize('One. Two.', { seed: 1 })).toWav().subarray(44)))
    const speech = engine.stream(ENDLESS_TEXT)
    for await (const bytes of encode(speech, { format: 'opus' })) if (bytes.length > 0) break
    assert.deepEqual(await speech.next(), { done: true, value: undefined })
  })

  test('can be left while it waits for its source, or before it has begun', async () => {
    const [source, unread] = [stuckSource(), stuckSource()]
    const stream = encode(source, { format: 'mp3' })
    const reading = collect(stream)
    await new Promise((resolve) => setTimeout(resolve, 100))
    await Promise.all([stream.return(), reading, encode(unread).return()])
    assert.deepEqual([source.isClosed, unread.isClosed], [true, true])
  })

  test('leaves the event loop free', async () => {
    let turns = 0
    const timer = setInterval(() => turns++, 1)
    await Audio.concat(Array(20).fill(audio)).encode('opus')
    clearInterval(timer)
    assert.ok(turns > 10, `${turns}`)
  })

  const mistakes = [
    [() => audio.encode('ogg'), /format must be wav, pcm/],
    [() => audio.encode(), /format must be a string/],
    [() => audio.encode('mp3', { bitrate: 64 }), /bitrate must be a whole number from 8000/],
    [() => audio.encode('flac', { bitrate: 64_000 }), /flac has no bitrate/],
    [() => audio.encode('mp3', { frameMs: 20 }), /mp3 has no frameMs. These have: pcm, mulaw, alaw/],
    [() => audio.encode('mp3', { bitDepth: 32 }), /mp3 has no bitDepth/],
    [() => audio.encode('mulaw', { sampleRate: 16_000 }), /sampleRate of mulaw is one of \[8000\]/],
    [
      () => audio.encode('mp3', { sampleRate: 8000, bitrate: 128_000 }),
      /bitrate of mp3 at 8000 Hz is from 8000 to 64000/,
    ],
    [() => audio.encode('pcm', { sampleRate: 22_050, frameMs: 10 }), /no whole number of samples/],
    [() => collect(encode('Hello')), /must be an Audio/],
    [() => collect(encode(audio.samples)), /must be an Audio/],
    [() => collect(encode([audio, { samples: [1], sampleRate: 24_000 }])), /Float32Array/],
    [
      () => collect(encode([audio, { ...audio, sampleRate: 8000 }])),
      /sampleRate of every chunk must be 24000, not 8000/,
    ],
    [() => new Audio({ ...audio, sampleRate: 10 }).encode('mp3'), /sample rate must be from 8000/],
    [() => play('Hello'), /must be an Audio/],
    [() => play(audio, { volume: 1 }), /play has no option 'volume'/],
  ]
  for (const [attempt, message] of mistakes)
    test(`refuses ${attempt.toString().slice(6)}`, () => assert.rejects(attempt(), invalid(message)))
})
