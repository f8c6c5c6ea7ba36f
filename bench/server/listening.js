'use strict'
// What a listener gets: how much later than from the library, and whether it keeps up for a crowd.

const { once } = require('node:events')
const http = require('node:http')
const { Engine } = require('../../index')
const { SENTENCES } = require('../../quality/listening')
const { median } = require('../measure')

/** @import { Served } from './index' */

const [MOST_ADDED_MILLISECONDS, LISTENERS] = [15, 20]
const agent = new http.Agent({ keepAlive: true })

/** The seconds of audio in the first bytes of a stream, for the default voice. @type {Record<string, (bytes: Buffer) => number>} */
const PLAYABLE = {
  pcm: ({ length }) => length / 48_000,
  mp3: ({ length }) => length / 8000,
  // An Ogg page states the samples up to its end, at 48 kHz.
  opus: (bytes) => Number(bytes.readBigInt64LE(bytes.lastIndexOf('OggS') + 6)) / 48_000,
}

/**
 * @param {Served} server
 * @param {string} input
 * @param {string} format
 * @returns {Promise<{ first: number, margin: number, seconds: number }>} The milliseconds until there was audio, and the
 *   least that a player which started then had left when more came.
 */
async function listen({ url }, input, format) {
  const began = performance.now()
  const request = http.request(`${url}/v1/audio/speech`, { method: 'POST', agent })
  const [response] = await once(request.end(JSON.stringify({ input, seed: 1, response_format: format })), 'response')
  if (response.statusCode !== 200) throw new Error(`The server answered ${response.statusCode}`)
  let [first, margin, seconds, bytes] = [NaN, Infinity, 0, Buffer.alloc(0)]
  for await (const part of response) {
    const now = performance.now() - began
    if (seconds > 0) margin = Math.min(margin, first + 1000 * seconds - now)
    else first = now
    seconds = PLAYABLE[format]((bytes = Buffer.concat([bytes, part])))
  }
  return { first, margin, seconds }
}

/** @param {Served} server */
async function latency(server) {
  const engine = await Engine.load({ device: 'cpu' })
  const direct = async (/** @type {string} */ text) => {
    const began = performance.now()
    let first = 0
    for await (const { duration } of engine.stream(text, { seed: 1 }))
      if (duration > 0) first ||= performance.now() - began
    return first
  }
  const rows = []
  for (const format of Object.keys(PLAYABLE)) {
    const pairs = []
    for (const text of [...SENTENCES, ...SENTENCES])
      pairs.push([await direct(text), (await listen(server, text, format)).first])
    // The first round warms both up.
    const kept = pairs.slice(SENTENCES.length)
    const [library, added] = [kept.map(([own]) => own), kept.map(([own, served]) => served - own)]
    rows.push({ format, library: median(library), added: median(added), 'most added': Math.max(...added) })
  }
  await engine.dispose()
  console.log('First audio, in milliseconds:')
  console.table(rows.map(rounded))
  return rows.every(({ added }) => added < MOST_ADDED_MILLISECONDS)
}

/** @param {object} row */
const rounded = (row) =>
  Object.fromEntries(Object.entries(row).map(([name, value]) => [name, value.toFixed ? +value.toFixed(1) : value]))

/** @param {Served} server */
async function listeners(server) {
  const rows = []
  await listen(server, SENTENCES.join(' '), 'pcm')
  for (const format of ['opus', 'mp3']) {
    const began = performance.now()
    const texts = Array.from({ length: LISTENERS }, (_, start) => [...SENTENCES, ...SENTENCES].slice(start, start + 15))
    const heard = await Promise.all(texts.map((text) => listen(server, text.join(' '), format)))
    rows.push({
      format,
      'ran dry': heard.filter(({ margin }) => margin < 0).length,
      'least left, ms': Math.min(...heard.map(({ margin }) => margin)),
      'latest first audio, ms': Math.max(...heard.map(({ first }) => first)),
      'times real time': (1000 * heard.reduce((sum, { seconds }) => sum + seconds, 0)) / (performance.now() - began),
    })
  }
  console.log(`${LISTENERS} listeners who ask at the same moment, and play from their first audio:`)
  console.table(rows.map(rounded))
  return rows.every((row) => row['ran dry'] === 0)
}

module.exports = { latency, listeners }
