'use strict'
// Rounds of whole, abandoned and malformed requests in all three protocols. Between them it reads the server's memory and
// descriptors from /proc, so it needs Linux.

const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const { setTimeout: sleep } = require('node:timers/promises')
const { WebSocket } = require('ws')
const { SENTENCES } = require('../../quality/listening')
const { median } = require('../measure')

/** @import { Served } from './index' */

const [CLIENTS, ROUND_MILLISECONDS] = [8, 20_000]
/** From the second quarter of the run to the last. The heaps reach their size in the first. */
const MOST_GROWTH = 1.05
const FORMATS = ['mp3', 'opus', 'aac', 'flac', 'wav', 'pcm']
const LONG_TEXT = SENTENCES.join(' ')

let state = 1
/** @type {<Item>(list: Item[]) => Item} */
const any = (list) => list[(state = (state * 48_271) % 2_147_483_647) % list.length]

/** @type {(body: string, length?: number) => string} */
const post = (body, length = Buffer.byteLength(body)) =>
  `POST /v1/audio/speech HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: ${length}\r\n\r\n${body}`
/** @param {string} input */
const speech = (input) =>
  JSON.stringify({ input, response_format: any(FORMATS), stream_format: any(['audio', 'sse', 'json']) })
/** @param {string} text */
const synthesize = (text) => `${JSON.stringify({ type: 'synthesize', data: { text } })}\n`

/**
 * @param {string} url
 * @param {string} sent
 * @param {{ expected?: RegExp, leaveAfter?: number, halfCloses?: boolean }} manner
 */
async function exchange(url, sent, { expected, leaveAfter, halfCloses }) {
  const socket = net.connect(Number(new URL(url).port), '127.0.0.1').setEncoding('latin1')
  let answer = ''
  socket.on('data', (part) => (answer += part)).on('error', () => {})
  socket[halfCloses ? 'end' : 'write'](sent)
  if (leaveAfter !== undefined) setTimeout(() => socket.destroy(), leaveAfter)
  await new Promise((resolve) => socket.on('close', resolve))
  if (expected && !expected.test(answer)) throw new Error(`Not ${expected}: ${answer.slice(0, 300)}`)
}

/** @type {(url: string, text: string, last: string) => Promise<void>} It leaves at the first event of that type. */
async function realtime(url, text, last) {
  const peer = new WebSocket(`${url.replace('http', 'ws')}/v1/realtime`)
  await once(peer, 'open')
  peer.on('message', (data) => JSON.parse(String(data)).type === last && peer.terminate())
  peer.send('{')
  peer.send(JSON.stringify({ type: 'response.create', response: { input: [{ content: [{ text }] }] } }))
  await once(peer, 'close')
}

/** @type {(server: Served) => (() => Promise<void>)[]} */
const requestsTo = ({ url, wyomingUrl }) => [
  () => exchange(url, post(speech(any(SENTENCES))), { expected: /^HTTP\/1.1 200 [^]*\r\n0\r\n\r\n$/ }),
  () => exchange(url, post(speech(LONG_TEXT)), { leaveAfter: any([0, 5, 50, 300]) }),
  () => exchange(url, post(any(['{', '{"input":7}', '{"input":"a","voice":"b"}'])), { expected: /^HTTP\/1.1 400/ }),
  () => exchange(url, post(speech('a'.repeat(30_000))), { expected: /^HTTP\/1.1 413/ }),
  () => exchange(url, any(['\0\x01 nonsense\r\n\r\n', post('{', 100), '']), {}),
  () => realtime(url, any(SENTENCES), 'response.done'),
  () => realtime(url, LONG_TEXT, any(['response.created', 'response.output_audio.delta'])),
  () => exchange(wyomingUrl, synthesize(any(SENTENCES)), { halfCloses: true, expected: /audio-stop/ }),
  () =>
    exchange(wyomingUrl, any([synthesize(LONG_TEXT), '{"type":"synthesize-start"}\n', 'nonsense\n']), {
      leaveAfter: 100,
    }),
]

/**
 * @param {Served} server
 * @param {number} minutes
 */
async function soak(server, minutes) {
  /** @type {{ requests: number, megabytes: number, descriptors: number }[]} */
  const rounds = []
  const [requests, folder] = [requestsTo(server), `/proc/${server.pid}`]
  let count = 0
  for (const end = Date.now() + 60_000 * minutes; Date.now() < end;) {
    const roundEnd = Date.now() + ROUND_MILLISECONDS
    const client = async () => {
      for (; Date.now() < roundEnd; count++) await any(requests)()
    }
    await Promise.all(Array.from({ length: CLIENTS }, client))
    await sleep(1000)
    const megabytes = Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`${folder}/status`, 'utf8'))?.[1]) * 1.024e-3
    rounds.push({
      requests: count,
      megabytes: Math.round(megabytes),
      descriptors: fs.readdirSync(`${folder}/fd`).length,
    })
  }
  console.table(rounds)
  const quarter = Math.max(rounds.length >> 2, 1)
  const [early, late] = [rounds.slice(quarter, 2 * quarter), rounds.slice(-quarter)].map((part) =>
    median(part.map(({ megabytes }) => megabytes)),
  )
  console.log(`Median memory: ${early} MB in the second quarter, and ${late} MB in the last`)
  return late <= MOST_GROWTH * early && rounds.every(({ descriptors }) => descriptors === rounds[0].descriptors)
}

module.exports = { soak }
