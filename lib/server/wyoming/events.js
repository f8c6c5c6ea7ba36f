'use strict'
// Wyoming's framing. An event is a line of JSON, which may announce more JSON for its data, and then a payload.

const { Refusal } = require('../errors')
const { parseFields } = require('../fields')

/** @typedef {{ type: string, data: import('../fields').Fields }} Event */

const NEWLINE = 0x0a

/** Reads events from bytes that come in any parts. No event that a speech server gets has a use for its payload. */
class EventReader {
  #limit
  /** @type {Buffer[]} Of the line, the data or the payload that is under way. */
  #parts = []
  #length = 0
  /** @type {(Event & { dataBytes: number, payloadBytes: number }) | undefined} Once its line has been read. */
  #event

  /** @param {number} limit The most bytes of a line, and of its data and payload together. */
  constructor(limit) {
    this.#limit = limit
  }

  /**
   * After it has thrown, the next event cannot be found.
   * @param {Buffer} bytes
   * @returns {Generator<Event>} Those that they complete.
   */
  *read(bytes) {
    for (let start = 0; start < bytes.length;) {
      const announced = this.#event && this.#event.dataBytes + this.#event.payloadBytes
      const end = announced ? start + announced - this.#length : bytes.indexOf(NEWLINE, start) + 1 || Infinity
      const part = bytes.subarray(start, end)
      this.#checkSize((this.#length += part.length))
      this.#parts.push(part)
      if (end > bytes.length) return
      start = end
      const whole = Buffer.concat(this.#parts.splice(0))
      this.#length = 0
      const event = this.#event ?? this.#announcedBy(whole)
      const isComplete = this.#event !== undefined || event.dataBytes + event.payloadBytes === 0
      this.#event = isComplete ? undefined : event
      if (!isComplete) continue
      const more = event.dataBytes > 0 ? parseFields(whole.subarray(0, event.dataBytes)) : {}
      yield { type: event.type, data: { ...event.data, ...more } }
    }
  }

  /** @param {Buffer} line */
  #announcedBy(line) {
    const { type, data, data_length: dataLength, payload_length: payloadLength } = parseFields(line)
    const [dataBytes, payloadBytes] = [dataLength ?? 0, payloadLength ?? 0]
    const areLengths = [dataBytes, payloadBytes].every((length) => Number.isInteger(length) && length >= 0)
    if (typeof type !== 'string' || !areLengths || typeof (data ?? {}) !== 'object')
      throw new Refusal(400, 'invalid_event', 'This is not a Wyoming event')
    this.#checkSize(dataBytes + payloadBytes)
    return { type, data, dataBytes, payloadBytes }
  }

  /** @param {number} bytes */
  #checkSize(bytes) {
    if (bytes > this.#limit)
      throw new Refusal(413, 'body_too_large', `An event is over the limit of ${this.#limit} bytes`)
  }
}

/**
 * The data goes after the line, because Python's reader takes no line of over 64 KiB.
 * @param {string} type
 * @param {object} [data]
 * @param {Uint8Array} [payload]
 */
function eventBytes(type, data = {}, payload = new Uint8Array(0)) {
  const json = Buffer.from(JSON.stringify(data))
  const line = JSON.stringify({ type, data_length: json.length, payload_length: payload.length || undefined })
  return Buffer.concat([Buffer.from(`${line}\n`), json, payload])
}

module.exports = { EventReader, eventBytes }
