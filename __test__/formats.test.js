'use strict'
// Every format, as ffmpeg reads it.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { Audio, encode, save } = require('../index')
const { decode, hasFfmpeg, probe } = require('../quality/ffmpeg')
const { collect, scratch } = require('./support/engines')
const { succeed } = require('./support/programs')
const { assertAgrees } = require('./support/samples')

/**
 * `delay` is the samples of silence that a decoder puts first if it is not told of them, as a stream cannot. `slack` is the
 * most that it then adds in all. `least` is the agreement in decibels.
 */
const FORMATS = {
  wav: { codec: 'pcm_s16le' },
  pcm: {},
  flac: { codec: 'flac' },
  mulaw: { least: 30 },
  alaw: { least: 30 },
  mp3: { codec: 'mp3', least: 25, delay: 1057, slack: 1057 + 1152 },
  opus: { codec: 'opus', least: 10 },
  aac: { codec: 'aac', least: 20, delay: 1024, slack: 2048 },
  m4a: { codec: 'aac', least: 20, delay: 1024, slack: 2048 },
}

/** A swelling chord that is off the grid of every frame, in exact 16-bit steps. */
function chord(sampleRate, length = Math.round(1.337 * sampleRate)) {
  const samples = Float32Array.from({ length }, (_, index) => {
    const turns = (2 * Math.PI * index) / sampleRate
    const value = Math.sin((Math.PI * index) / length) * (0.3 * Math.sin(190 * turns) + 0.2 * Math.sin(570 * turns))
    return Math.round(value * 32768) / 32768 + 0
  })
  return new Audio({ samples, sampleRate })
}

function* chunksOf({ samples, sampleRate }, length) {
  for (let start = 0; start < samples.length; start += length)
    yield new Audio({ samples: samples.subarray(start, start + length), sampleRate })
}

const streamed = async (chunks, options) => Buffer.concat(await collect(encode(chunks, options)))

/** ffmpeg says this of the last packet of any WAV stream of unknown length, its own too. */
const SHORT_PACKET = /^.*Packet corrupt.*\n.*corrupt input packet.*\n$/
const TOO_SHORT_TO_TELL = /^.*(Cannot check for SPDIF|Output file is empty|detected only with low score).*\n/gm

function heard(bytes, format, sampleRate, expected = /^$/) {
  const { samples, complaints } = decode(bytes, { format, rawRate: sampleRate, to: sampleRate })
  assert.equal(complaints.replace(expected, ''), '')
  return samples
}

describe('ffmpeg', { skip: !hasFfmpeg() && 'needs ffmpeg' }, () => {
  for (const [format, { codec, least = Infinity, delay = 0, slack = 0 }] of Object.entries(FORMATS)) {
    for (const sampleRate of [8000, 22_050, 44_100]) {
      test(`reads ${format} from ${sampleRate} Hz: whole, streamed and saved as it comes`, async () => {
        const [audio, file] = [chord(sampleRate), path.join(scratch, `chord.${format}`)]
        await save(chunksOf(audio, 5000), file)
        const ways = {
          whole: await audio.encode(format),
          saved: fs.readFileSync(file),
          streamed: await streamed(chunksOf(audio, 777), { format }),
        }
        const { length } = audio.samples
        for (const [way, bytes] of Object.entries(ways)) {
          const samples = heard(
            bytes,
            format,
            sampleRate,
            format === 'wav' && way === 'streamed' ? SHORT_PACKET : undefined,
          )
          const isTold = way !== 'streamed' && format !== 'aac'
          // A lower rate ends on a sample of its own, and older ffmpegs play all of an MP4's last frame.
          const most =
            least === Infinity ? 0 : isTold && format === 'mp3' ? 0 : Math.max(slack, Math.ceil(sampleRate / 8000))
          assert.ok(
            samples.length >= length && samples.length <= length + most,
            `${way}: ${samples.length - length} more`,
          )
          // Newer ones skip the delay of a streamed MP4.
          const skips = isTold || (format === 'm4a' && samples.length < length + delay)
          assertAgrees(samples.subarray(skips ? 0 : delay).subarray(0, length), audio.samples, least, way)
        }
        if (!codec || format === 'aac') return
        const [stream] = probe(file).streams
        assert.deepEqual([stream.codec_name, stream.channels], [codec, 1])
        assert.ok(Math.abs(stream.duration - audio.duration) < 0.01 + (2 * delay) / sampleRate, stream.duration)
      })
    }

    test(`reads ${format} of a few samples, and of none`, async () => {
      for (const length of [1, 17, 600]) {
        const samples = heard(await chord(8000, length).encode(format), format, 8000, TOO_SHORT_TO_TELL)
        // Its resampler needs more than a sample to give one.
        const fewest = format === 'opus' && length < 600 ? 0 : length
        assert.ok(samples.length >= fewest && samples.length <= length + slack + 1, `${length}: ${samples.length}`)
      }
      const nothing = heard(await chord(8000, 0).encode(format), format, 8000, TOO_SHORT_TO_TELL)
      assert.ok(nothing.every((sample) => Math.abs(sample) < 1e-4))
    })

    test(`hears ${format} before 150 ms of a stream have gone in`, async () => {
      for (const sampleRate of [8000, 24_000, 44_100]) {
        const { samples } = chord(sampleRate)
        const parts = []
        const source = (function* () {
          yield* chunksOf({ samples: samples.subarray(0, 0.15 * sampleRate), sampleRate }, sampleRate / 50)
          throw new Error('Cut off')
        })()
        await assert.rejects(async () => {
          for await (const part of encode(source, { format })) parts.push(part)
        }, /Cut off/)
        // Bytes beyond those that come with no samples at all.
        const [first] = await collect(encode([chord(sampleRate, 0), chord(sampleRate, 1)], { format }))
        const header = ['wav', 'opus', 'flac', 'm4a'].includes(format) ? first.length : 0
        assert.ok(Buffer.concat(parts).length > header + 50, `${sampleRate} Hz`)
      }
    })
  }

  test('plays through two MP3 streams that are joined end to end', async () => {
    const audio = chord(24_000)
    const bytes = await streamed(chunksOf(audio, 4000), { format: 'mp3' })
    const [one, two] = [bytes, Buffer.concat([bytes, bytes])].map((bytes) => heard(bytes, 'mp3', 24_000))
    assert.equal(two.length, 2 * one.length)
    assertAgrees(two.subarray(one.length), one, 60)
  })

  test('finds the rate and the bit rate that were asked for', async () => {
    for (const [name, options, rate] of [
      ['a.mp3', { bitrate: 32_000 }, 22_050],
      ['a.mp3', { bitrate: 320_000 }, 32_000],
      ['a.mp3', { bitrate: 8000, sampleRate: 8000 }, 8000],
      ['a.m4a', { bitrate: 24_000 }, 22_050],
      ['a.flac', { sampleRate: 96_000 }, 96_000],
    ]) {
      const file = path.join(scratch, name)
      await chord(22_050, 200_000).save(file, options)
      const [{ sample_rate: sampleRate, bit_rate: bitrate }] = probe(file).streams
      assert.equal(Number(sampleRate), rate)
      if (options.bitrate) assert.ok(Math.abs(bitrate / options.bitrate - 1) < 0.1, `${name}: ${bitrate}`)
      assert.equal(decode(fs.readFileSync(file), { to: rate }).complaints, '')
    }
  })

  test('reads every format at the highest rate, with samples that are too large or no numbers', async () => {
    const audio = chord(192_000, 20_000)
    audio.samples.set([NaN, Infinity, -Infinity, 1e30, -7], 9000)
    for (const format of Object.keys(FORMATS)) {
      const samples = heard(await audio.encode(format), format, 192_000)
      assert.ok(samples.length >= 20_000 && samples.every((sample) => Math.abs(sample) < 3), format)
    }
  })

  test('reads a whole M4A file from a pipe, as its index comes first', async () => {
    const input = await chord(24_000, 24_000 * 20).encode('m4a')
    const { bytes, stderr } = await succeed('ffmpeg', ['-v', 'error', '-i', '-', '-f', 's16le', '-'], { input })
    assert.deepEqual([Math.floor(bytes.length / 48_000), stderr], [20, ''])
  })
})
