'use strict'
// Sends audio as it is made: bare, as server-sent events, or inside one JSON object.

const { Audio } = require('../../..')
const { badRequest } = require('../errors')
const { DELIVERY, optionsIn } = require('../fields')

/**
 * @import { AudioFormat } from '../../../index'
 * @import { Fields } from '../fields'
 * @import { Part, Remarks } from '../speech'
 * @import { Work } from '../work'
 * @import { Call } from './routes'
 *
 * @typedef {{ streamFormat: 'audio' | 'sse' | 'json', timestamps?: boolean, subtitles?: 'srt' | 'vtt' }} Delivery
 * @typedef {{ type: string, part: (part: Part) => string | Uint8Array, end: (summary: Summary) => string }} Framing
 * @typedef {ReturnType<typeof summaryOf>} Summary
 */

/** @type {Record<AudioFormat, string>} */
const MEDIA_TYPES = {
  mp3: 'audio/mpeg',
  opus: 'audio/ogg',
  aac: 'audio/aac',
  flac: 'audio/flac',
  wav: 'audio/wav',
  pcm: 'audio/pcm',
  m4a: 'audio/mp4',
  mulaw: 'audio/basic',
  alaw: 'audio/pcma',
}
/** Proxies refuse an answer whose headers are over 4 KiB. */
const MOST_WARNING_BYTES = 2000

/** @param {object} data */
const event = (data) => `data: ${JSON.stringify(data)}\n\n`
/** @param {Uint8Array} bytes */
const base64 = (bytes) => Buffer.from(bytes).toString('base64')
/** @param {Remarks[]} remarks */
const warningsOf = (remarks) => [...new Set(remarks.flatMap(({ warnings }) => warnings))]

/** @type {Record<Delivery['streamFormat'], (format: AudioFormat, delivery: Delivery) => Framing>} */
const FRAMINGS = {
  audio: (format) => ({ type: MEDIA_TYPES[format], part: ({ audio }) => audio, end: () => '' }),

  sse: (_, { timestamps }) => ({
    type: 'text/event-stream',
    part: ({ audio, remarks }) =>
      (timestamps ? remarks.map((remark) => event({ type: 'speech.audio.timestamps', ...remark })).join('') : '') +
      (audio.length > 0 ? event({ type: 'speech.audio.delta', audio: base64(audio) }) : ''),
    end: ({ usage, duration, warnings, subtitles }) =>
      event({ type: 'speech.audio.done', usage, duration, warnings, subtitles }),
  }),

  json() {
    // Base64 goes three bytes at a time.
    let [opening, rest] = ['{"audio":"', Buffer.alloc(0)]
    return {
      type: 'application/json',
      part({ audio }) {
        const bytes = Buffer.concat([rest, audio])
        const whole = bytes.length - (bytes.length % 3)
        const text = opening + base64(bytes.subarray(0, whole))
        ;[opening, rest] = ['', bytes.subarray(whole)]
        return text
      },
      end: (summary) => `${base64(rest)}",${JSON.stringify(summary).slice(1)}`,
    }
  },
}

/**
 * @param {Work} work
 * @param {Remarks[]} remarks
 * @param {Delivery} delivery
 */
function summaryOf({ characters, seconds: duration }, remarks, { subtitles }) {
  const [words, captions] = [remarks.flatMap(({ words }) => words), remarks.flatMap(({ captions }) => captions)]
  // Subtitles need the duration, and not the samples.
  const timed = Object.assign(new Audio({ samples: new Float32Array(0), sampleRate: 1, words, captions }), { duration })
  return {
    // Clients read these as tokens. Characters are the nearest that all models have.
    usage: { input_tokens: characters, output_tokens: 0, total_tokens: characters },
    duration,
    words,
    phonemes: remarks.flatMap(({ phonemes }) => phonemes),
    marks: remarks.flatMap(({ marks }) => marks),
    warnings: warningsOf(remarks),
    subtitles: subtitles && timed.toSubtitles(subtitles),
  }
}

/**
 * Each is percent-encoded, since it may quote the user's text.
 * @param {Remarks[]} remarks
 */
function warningHeader(remarks) {
  const encoded = warningsOf(remarks).map((warning) => encodeURIComponent(Buffer.from(warning).toString()))
  let length = 0
  const value = encoded.filter((warning) => (length += warning.length + 1) < MOST_WARNING_BYTES).join(',')
  return value === '' ? {} : { 'Breeze-Warnings': value }
}

/**
 * @param {Fields} fields
 * @returns {Delivery}
 */
function deliveryIn(fields) {
  const delivery = /** @type {Delivery} */ (optionsIn(fields, DELIVERY))
  if (delivery.streamFormat === 'audio' && (delivery.timestamps || delivery.subtitles))
    throw badRequest('stream_format', 'timestamps and subtitles need a stream_format of sse or json')
  return delivery
}

/**
 * The status is sent with the first part, so a failure before that is still an answer of its own.
 * @param {Call} call
 * @param {Work} work
 * @param {AsyncIterable<Part>} parts
 * @param {AudioFormat} format
 * @param {Delivery} delivery
 */
async function deliver({ outgoing }, work, parts, format, delivery) {
  const framing = FRAMINGS[delivery.streamFormat](format, delivery)
  /** @type {Remarks[]} */
  const remarks = []
  for await (const part of parts) {
    if (delivery.streamFormat !== 'audio') remarks.push(...part.remarks)
    if (!outgoing.headersSent) {
      const unbuffered = { 'Cache-Control': 'no-store', 'X-Accel-Buffering': 'no' }
      outgoing.writeHead(200, { 'Content-Type': framing.type, ...unbuffered, ...warningHeader(part.remarks) })
    }
    const data = framing.part(part)
    if (data.length > 0) await work.send((done) => outgoing.write(data, done))
  }
  await work.send((done) => outgoing.end(framing.end(summaryOf(work, remarks, delivery)), () => done()))
}

module.exports = { MEDIA_TYPES, deliver, deliveryIn }
