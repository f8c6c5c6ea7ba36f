'use strict'
// For Jazzer.js: any bytes, cut anywhere, give the events that they give whole, or the same refusal.

const assert = require('node:assert/strict')
const { Refusal } = require('../lib/server/errors')
const { EventReader } = require('../lib/server/wyoming/events')

/** @param {Buffer[]} parts */
function read(parts) {
  const [reader, events] = [new EventReader(200), []]
  try {
    for (const part of parts) for (const event of reader.read(part)) events.push(event)
    return { events }
  } catch (error) {
    if (error instanceof Refusal) return { events, code: error.code }
    throw error
  }
}

/** @param {Buffer} data Its first byte is the length of the parts. */
function fuzz(data) {
  const [step, bytes] = [(data[0] ?? 0) + 1, data.subarray(1)]
  const parts = Array.from({ length: Math.ceil(bytes.length / step) }, (_, at) =>
    bytes.subarray(at * step, (at + 1) * step),
  )
  assert.deepEqual(read(parts), read([bytes]))
}

module.exports = { fuzz, read }
