'use strict'
// The server's port for Home Assistant. `npm run test:platforms -- python-clients` has its makers' client.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { fuzz, read } = require('../fuzz/wyoming')
const { EventReader } = require('../lib/server/wyoming/events')
const { miniature } = require('./support/engines')
const { LONG_SILENCE, connect, startServer, until } = require('./support/server')

/** As the `wyoming` package writes one. */
function event(type, data, payload = Buffer.alloc(0)) {
  const json = Buffer.from(data ? JSON.stringify(data) : '')
  const line = JSON.stringify({ type, version: '1.11.0', data_length: json.length, payload_length: payload.length })
  return Buffer.concat([Buffer.from(`${line}\n`), json, payload])
}
const eventsIn = (bytes) => [...new EventReader(Infinity).read(bytes)]
const typesIn = (bytes) => eventsIn(bytes).flatMap(({ type }, at, all) => (type === all[at - 1]?.type ? [] : type))
const SPEECH = ['audio-start', 'audio-chunk', 'audio-stop']

/** Sends all, closes its side, and gives what comes. */
async function exchange(server, ...sent) {
  const { socket, ended } = await connect(server.wyomingUrl)
  socket.end(Buffer.concat(sent.map((part) => Buffer.from(part))))
  return (await ended).bytes
}

test('events are read whole however they are cut, and damaged ones are refused and never crash', () => {
  let state = 1
  const below = (limit) => (state = (state * 48_271) % 2_147_483_647) % limit
  for (let round = 0; round < 2000; round++) {
    const events = Array.from({ length: 1 + below(4) }, (_, index) => ({
      type: `type ${index}`,
      data: below(3) === 0 ? {} : { text: 'é\n语'.repeat(below(9)) },
    }))
    const written = events.map(({ type, data }) =>
      below(4) === 0
        ? Buffer.from(`${JSON.stringify({ type, data })}\r\n`)
        : event(type, data.text === undefined ? undefined : data, Buffer.alloc(below(3) * below(40), '\n')),
    )
    const bytes = Buffer.concat(written)
    const cuts = [0, ...Array.from({ length: below(6) }, () => below(bytes.length)).sort((a, b) => a - b)]
    assert.deepEqual(read(cuts.map((cut, index) => bytes.subarray(cut, cuts[index + 1]))), { events })
    bytes[below(bytes.length)] = below(2) ? below(256) : 0x30 + below(10)
    fuzz(Buffer.concat([Buffer.of(below(30)), bytes]))
  }
})

test('it describes its voices, and speaks one text after another', async (t) => {
  const models = await Promise.all(
    ['piper', 'supertonic'].map(async (name) => `${name}=${(await miniature(name)).gguf}`),
  )
  const server = await startServer(t, { wyoming: 0, models })
  const [program] = eventsIn(await exchange(server, event('describe')))[0].data.tts
  assert.equal(program.supports_synthesize_streaming, true)
  assert.ok(program.voices.find(({ name }) => name === 'M1').languages.includes('de'))
  const voices = [undefined, { name: 'M1' }, { language: 'de_DE' }]
  const bytes = await exchange(server, ...voices.map((voice) => event('synthesize', { text: 'Hello.', voice })))
  assert.deepEqual(typesIn(bytes), [...SPEECH, ...SPEECH, ...SPEECH])
  assert.deepEqual(
    server.log.map(({ model }) => model),
    ['piper', 'supertonic', 'supertonic'],
  )
  assert.deepEqual(eventsIn(bytes)[0].data, { rate: server.models[0].info.sampleRate, width: 2, channels: 1 })
})

test('a stream is spoken as it comes, and its repetition is not', async (t) => {
  const server = await startServer(t, { wyoming: 0 })
  const { socket, received } = await connect(server.wyomingUrl)
  socket.write(Buffer.concat([event('synthesize-start'), event('synthesize-chunk', { text: 'Hello there. It ' })]))
  await until(() => received().includes('audio-chunk'))
  const rest = [event('synthesize-chunk', { text: 'is.' }), event('synthesize', { text: 'Hello there. It is.' })]
  socket.write(Buffer.concat([...rest, event('synthesize-stop')]))
  await until(() => received().includes('synthesize-stopped') && server.log.length > 0)
  assert.deepEqual([typesIn(received()), server.log[0].characters], [[...SPEECH, 'synthesize-stopped'], 19])
})

test('a fault gets an error and ends the connection', async (t) => {
  const server = await startServer(t, { wyoming: 0, maxCharacters: 20 })
  const faults = [
    ['invalid_json', 'POST / HTTP/1.1\r\n\r\n', event('synthesize', { text: 'From a web page.' })],
    ['invalid_event', '{"type":"describe","data_length":-1}\n'],
    ['body_too_large', '{"type":"describe","payload_length":1e9}\n'],
    ['text_too_long', event('synthesize', { text: 'a'.repeat(21) })],
    ['voice_not_found', event('synthesize', { text: 'Hello.', voice: { name: __filename } })],
    ['invalid_value', event('synthesize', { text: 'Hello.', voice: { language: 'tlh' } })],
  ]
  for (const [code, ...sent] of faults)
    assert.deepEqual(
      eventsIn(await exchange(server, ...sent)).map(({ data }) => data.code),
      [code],
    )
})

test('a client that leaves cancels its work, and one that stalls is timed out', async (t) => {
  const server = await startServer(t, { wyoming: 0, timeout: 0.5 })
  const [leaving, deaf, silent, idle] = await Promise.all(Array.from({ length: 4 }, () => connect(server.wyomingUrl)))
  for (const { socket } of [leaving, deaf]) socket.write(event('synthesize', { text: LONG_SILENCE }))
  leaving.socket.once('data', () => leaving.socket.destroy())
  deaf.socket.pause()
  silent.socket.write(event('synthesize-start'))
  await Promise.all([silent.ended, idle.ended, until(() => server.log.length === 3)])
  assert.deepEqual(server.log.map(({ outcome }) => outcome).sort(), ['cancelled', 'client_stalled', 'client_stalled'])
  deaf.socket.destroy()
})
