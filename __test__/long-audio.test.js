'use strict'
// Results that are too large to handle in one go.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { limits } = require('..')
const { addon } = require('../lib/addon')
const { SENTENCE, assertSameSamples, collect, load, recordCalls, scratch } = require('./support/engines')

const MINUTE = '<break time="60s"/>'

test('speech that would be over the limit is refused before any of it is copied', async (t) => {
  const [engine, reads] = [await load(t), recordCalls(t, addon().NativeTask.prototype, 'readSamples')]
  const minutes = Math.ceil(limits.synthesizeSamples / (60 * engine.info.sampleRate))
  for (const text of [MINUTE.repeat(minutes + 1), MINUTE.repeat(limits.synthesizeCharacters / MINUTE.length)])
    await assert.rejects(engine.synthesize(text), { code: 'ERR_LIMIT', message: /Use stream/ })
  assert.deepEqual(reads, [])
})

test('long speech is copied and saved in small parts, and is what a stream gives', async (t) => {
  const engine = await load(t)
  const text = `${SENTENCE.repeat(20)}${MINUTE}Hi. <break time="0.1s"/>`.repeat(3)
  const chunks = await collect(engine.stream(text, { seed: 1 }))
  const reads = recordCalls(t, addon().NativeTask.prototype, 'readSamples')
  const writes = recordCalls(t, addon().NativeFile.prototype, 'write')
  const audio = await engine.synthesize(text, { seed: 1 })
  assertSameSamples(audio, chunks)
  const file = path.join(scratch, 'long.wav')
  await audio.save(file, { bitDepth: 32 })
  assert.ok(fs.readFileSync(file).subarray(44).equals(Buffer.from(audio.samples.buffer)))
  for (const calls of [reads, writes]) assert.ok(calls.length > 3 && calls.every(([bytes]) => bytes.length <= 2 ** 22))
})

test('an abort while the samples are being copied gives an error, not silence', async (t) => {
  const [engine, { prototype }] = [await load(t), addon().NativeTask]
  const { readSamples } = prototype
  t.after(() => (prototype.readSamples = readSamples))
  prototype.readSamples = function (zeros) {
    readSamples.call(this, zeros)
    engine.cancel()
  }
  await assert.rejects(engine.synthesize(`${MINUTE.repeat(2)}Hi.`), { code: 'ABORT_ERR' })
})
