'use strict'
// Leaving a stream that is waiting for its text, in each way that the platform's streams have.

const assert = require('node:assert/strict')
const { PassThrough, Readable } = require('node:stream')
const { test } = require('node:test')
const { load } = require('./support/engines')
const { watchSlices } = require('./support/slices')

/** Sources that never give anything. Each has a promise of being closed. */
const SOURCES = {
  'an iterator'() {
    let close
    const closed = new Promise((resolve) => (close = resolve))
    return [{ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}), return: close }) }, closed]
  },
  'a Node stream'() {
    const source = new PassThrough({ encoding: 'utf8' })
    return [source, new Promise((resolve) => source.on('close', resolve))]
  },
  'a web stream'() {
    let cancel
    const closed = new Promise((resolve) => (cancel = resolve))
    return [new ReadableStream({ cancel }), closed]
  },
}

/** Each starts to read a stream, and gives what leaves it. */
const WAYS = {
  'return()'(stream) {
    const reading = stream.next()
    return async () => assert.deepEqual([(await stream.return()).done, (await reading).done], [true, true])
  },
  'throw()'(stream) {
    void stream.next()
    return () => assert.rejects(stream.throw(new Error('enough')), /enough/)
  },
  'Readable.destroy()'(stream) {
    const readable = Readable.from(stream).resume()
    return () => new Promise((resolve) => readable.destroy().on('close', resolve))
  },
  "a web stream's cancel()"(stream) {
    const reader = ReadableStream.from(stream).getReader()
    void reader.read()
    return () => reader.cancel()
  },
  'engine.cancel()'(stream, engine) {
    const ended = assert.rejects(stream.next(), { code: 'ABORT_ERR' })
    return () => (engine.cancel(), ended)
  },
  'return() before the first read': (stream) => () => stream.return(),
  'engine.cancel() before the first read': (stream, engine) => () => (
    engine.cancel(),
    assert.rejects(stream.next(), { code: 'ABORT_ERR' })
  ),
}

for (const [way, begin] of Object.entries(WAYS)) {
  test(`${way} settles while the source is silent, and closes it`, { timeout: 60_000 }, async (t) => {
    const [slices, engine] = [watchSlices(t), await load(t)]
    for (const open of Object.values(SOURCES)) {
      const [source, closed] = open()
      const leave = begin(engine.stream(source), engine)
      await slices.idle()
      await Promise.all([leave(), closed])
    }
  })
}

test('a web stream that has ended is unlocked again', async (t) => {
  const source = ReadableStream.from(['Hello ', 'there.'])
  const texts = []
  for await (const { text } of (await load(t)).stream(source)) texts.push(text)
  assert.deepEqual([texts.join(''), source.locked], ['Hello there.', false])
})
