'use strict'
// A server on loopback, and clients that can do what `fetch` will not.

const assert = require('node:assert/strict')
const { on, once } = require('node:events')
const http = require('node:http')
const net = require('node:net')
const { setTimeout: sleep } = require('node:timers/promises')
const { WebSocket } = require('ws')
const { serve } = require('../../lib/server')
const { miniature } = require('./engines')

/** Far more PCM than the system's buffers take, and quick to make. */
const LONG_SILENCE = 'Wait. <break time="10s"/> '.repeat(100)

/** It is closed after the test `t`. By default it has the default model's miniature, as `small`. */
async function startServer(t, options = {}) {
  const log = []
  const models = options.models ?? [`small=${(await miniature()).gguf}`]
  const server = await serve({
    port: 0,
    device: 'cpu',
    threads: 1,
    onLog: (entry) => log.push(entry),
    ...options,
    models,
  })
  // It would wait for the responses that they have left open.
  const peers = []
  t.after(() => (peers.forEach((peer) => peer.terminate()), server.close()))
  const key = options.apiKey ? { Authorization: `Bearer ${options.apiKey}` } : {}

  /** An object goes as JSON. */
  const call = (path, body, { headers = key, ...more } = {}) => {
    const sent = body?.constructor === Object ? JSON.stringify(body) : body
    return fetch(server.url + path, { method: body === undefined ? 'GET' : 'POST', body: sent, headers, ...more })
  }
  const json = async (...request) => (await call(...request)).json()
  const speak = (body, more) => call('/v1/audio/speech', { input: 'Hello there.', ...body }, more)
  const bytes = async (body) => {
    const response = await speak({ seed: 1, response_format: 'pcm', ...body })
    const audio = Buffer.from(await response.arrayBuffer())
    assert.equal(response.status, 200, audio.toString('utf8', 0, 300))
    return audio
  }
  const metric = async (series) => {
    const lines = (await (await call('/metrics')).text()).split('\n')
    return Number(lines.find((line) => line.startsWith(`${series} `))?.slice(series.length))
  }
  return { ...server, peers, log, call, json, speak, bytes, metric }
}

/** Checks OpenAI's shape, and gives the error. */
async function refusal(pending, status, code) {
  const response = await pending
  const { error } = await response.json()
  assert.deepEqual([response.status, error.code], [status, code ?? error.code], error.message)
  assert.deepEqual(Object.keys(error), ['message', 'type', 'param', 'code'])
  return error
}

async function until(condition) {
  for (const deadline = Date.now() + 30_000; !(await condition()); await sleep(10))
    assert.ok(Date.now() < deadline, `${condition} never held`)
}

/** With any headers, on a connection of its own. Gives the response unread. */
async function request(url, { body, ...options } = {}) {
  const sent = http.request(url, { agent: false, method: body ? 'POST' : 'GET', ...options })
  const [response] = await once(sent.on('error', () => {}).end(body && JSON.stringify(body)), 'response')
  return response.on('error', () => {})
}

/** A request that is under way until it is read or destroyed. */
const hold = ({ url }, body) =>
  request(`${url}/v1/audio/speech`, { body: { input: LONG_SILENCE, response_format: 'pcm', ...body } })

/** `ended` gives all that came, and the error if the connection broke. */
async function connect(url) {
  const socket = net.connect(new URL(url).port, '127.0.0.1')
  const parts = []
  let error
  socket.on('data', (part) => parts.push(part)).on('error', (cause) => (error = cause))
  const ended = new Promise((resolve) => socket.on('close', () => resolve({ bytes: Buffer.concat(parts), error })))
  await once(socket, 'connect')
  return { socket, ended, received: () => Buffer.concat(parts) }
}

/** A Realtime client. `upTo` gives the events until one of that type. It rejects with the status of a refusal. */
async function openRealtime({ url, peers }, { query = '', protocols, ...options } = {}) {
  const peer = new WebSocket(`${url.replace('http', 'ws')}/v1/realtime${query}`, protocols, options)
  peers.push(peer.on('error', () => {}))
  const messages = on(peer, 'message')
  const upTo = async (type) => {
    const events = []
    while (events.at(-1)?.type !== type) events.push(JSON.parse((await messages.next()).value[0]))
    return events
  }
  const [{ session }] = await upTo('session.created')
  const last = async (type) => (await upTo(type)).at(-1)
  return { peer, session, upTo, last, send: (type, fields) => peer.send(JSON.stringify({ type, ...fields })) }
}

function formOf(fields) {
  const form = new FormData()
  for (const [name, value] of Object.entries(fields))
    form.set(name, value instanceof Uint8Array ? new Blob([value]) : value)
  return form
}

module.exports = { LONG_SILENCE, connect, formOf, hold, openRealtime, refusal, request, startServer, until }
