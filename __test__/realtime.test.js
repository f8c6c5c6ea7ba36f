'use strict'
// The server's WebSocket.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const { test } = require('node:test')
const { miniature } = require('./support/engines')
const { LONG_SILENCE, openRealtime, startServer, until } = require('./support/server')

const message = (text) => ({ type: 'message', role: 'user', content: [{ type: 'input_text', text }] })
const reading = (text, more) => ({ response: { input: [message(text)], ...more } })
const SEEDED = { audio: { output: { seed: 1 } } }
const audioIn = (events, id) =>
  Buffer.concat(
    events
      .filter(({ type, response_id: own }) => type === 'response.output_audio.delta' && own === (id ?? own))
      .map(({ delta }) => Buffer.from(delta, 'base64')),
  )

test("Open WebUI's exchange gives the audio of the HTTP route", async (t) => {
  const server = await startServer(t)
  const { send, upTo } = await openRealtime(server, { query: '?model=gpt-realtime' })
  const output = { format: { type: 'audio/pcm', rate: 24_000 }, voice: 'alloy', seed: 1 }
  const common = { output_modalities: ['audio'], tools: [], tool_choice: 'none', instructions: 'Read this aloud.' }
  const input = { turn_detection: null, transcription: null }
  send('session.update', { session: { type: 'realtime', ...common, audio: { input, output } } })
  assert.deepEqual((await upTo('session.updated'))[0].session.audio.output, output)
  send('response.create', reading('Hello there.', { conversation: 'none', ...common }))
  const events = await upTo('response.done')
  const [{ id }, { status, warnings }] = [events[0].response, events.at(-1).response]
  assert.deepEqual([events[0].type, status, warnings], ['response.created', 'completed', []])
  assert.deepEqual(audioIn(events, id), await server.bytes())
  assert.deepEqual(
    events[1].words.map(({ text }) => text),
    ['Hello', 'there'],
  )
})

test('many responses may be open, each with its metadata, and they count as few requests', async (t) => {
  const server = await startServer(t, { maxRequests: 5 })
  const { send, upTo } = await openRealtime(server)
  const texts = Array.from({ length: 20 }, (_, index) => `Number ${index}.`)
  for (const text of texts) send('response.create', reading(text, { ...SEEDED, metadata: { text } }))
  const events = []
  for (let count = 0; count < texts.length; count++) events.push(...(await upTo('response.done')))
  for (const { response } of events.filter(({ type }) => type === 'response.created'))
    assert.deepEqual(audioIn(events, response.id), await server.bytes({ input: response.metadata.text }))
})

test("items of the conversation are read once, in G.711 if asked, and with Pipecat's delivery", async (t) => {
  const server = await startServer(t, { models: [(await miniature('breeze')).gguf] })
  const { send, upTo, last } = await openRealtime(server)
  send('conversation.item.create', { item: { ...message('Be brief.'), role: 'system' } })
  send('conversation.item.create', { item: message('Hello there.') })
  const audio = { output: { format: { type: 'audio/pcmu' }, seed: 1, max_frames: 8 } }
  send('response.create', { response: { audio, instructions: 'Read it.\n\nDelivery instructions: Calm.' } })
  const expected = await server.bytes({ response_format: 'mulaw', max_frames: 8, instructions: 'Calm.' })
  assert.deepEqual(audioIn(await upTo('response.done')), expected)
  send('response.create')
  assert.equal((await last('error')).error.param, 'input')
})

test('text that comes in parts is spoken before it has ended', async (t) => {
  const server = await startServer(t)
  const { send, upTo } = await openRealtime(server)
  send('response.create', { response: { input_stream: true, audio: { output: { seed: 1, flush_after: false } } } })
  for (const delta of ['Hello th', 'ere. It is ']) send('response.input_text.append', { delta })
  const events = await upTo('response.output_audio.delta')
  send('response.input_text.append', { response_id: events[0].response.id, delta: 'late.' })
  send('response.input_text.done')
  events.push(...(await upTo('response.done')))
  assert.deepEqual(audioIn(events), await server.bytes({ input: 'Hello there. It is late.' }))

  send('response.create', reading('No stop', { input_stream: true }))
  send('response.input_text.flush')
  assert.equal((await upTo('response.output_audio_transcript.delta')).at(-1).delta, 'No stop')
})

test('a cancel ends its response alone, whether it runs or waits', async (t) => {
  const server = await startServer(t)
  const { send, last } = await openRealtime(server)
  const ids = []
  for (let count = 0; count < 6; count++) {
    send('response.create', { response: { input_stream: true } })
    ids.push((await last('response.created')).response.id)
  }
  for (const id of [ids[5], ids[1]]) {
    send('response.cancel', { response_id: id })
    const { response } = await last('response.done')
    assert.deepEqual([response.id, response.status], [id, 'cancelled'])
  }
  send('response.cancel', { response_id: ids[1], event_id: 'mine' })
  const { error } = await last('error')
  assert.deepEqual([error.code, error.event_id], ['response_cancel_not_active', 'mine'])
  send('response.input_text.append', { response_id: ids[4], delta: 'Hello.' })
  send('response.input_text.done', { response_id: ids[4] })
  assert.equal((await last('response.done')).response.status, 'completed')
})

test('a bad event gets an error and changes nothing, and a text that grows too long fails its response', async (t) => {
  const server = await startServer(t, { maxCharacters: 50 })
  await assert.rejects(openRealtime(server, { query: '?model=nothing' }), /404/)
  const { peer, send, upTo, last } = await openRealtime(server)
  const outputs = [
    { voice: __filename },
    { speed: 0 },
    { watermark: __filename },
    { format: { type: 'audio/pcm', rate: 1 } },
  ]
  const events = [
    ...outputs.map((output) => ({ type: 'session.update', session: { audio: { output } } })),
    ...[7, [7], [{ content: [{ audio: '' }] }], [message('a'.repeat(51))]].map((input) => ({
      type: 'response.create',
      response: { input },
    })),
    { type: 'conversation.item.create' },
    { type: 'response.input_text.append', delta: 'x' },
    { type: 'input_audio_buffer.append' },
  ]
  for (const text of ['{', '[]', ...events.map((event) => JSON.stringify(event))]) {
    peer.send(text)
    assert.deepEqual(
      (await upTo('error')).map(({ error }) => error?.type),
      ['invalid_request_error'],
      text,
    )
  }
  send('response.create', reading('Hello there.', SEEDED))
  assert.deepEqual(audioIn(await upTo('response.done')), await server.bytes())
  send('response.create', { response: { input_stream: true } })
  for (const delta of ['a'.repeat(30), 'a'.repeat(30)]) send('response.input_text.append', { delta })
  const { status, status_details: details } = (await last('response.done')).response
  assert.deepEqual([status, details.error.code], ['failed', 'text_too_long'])
  peer.send('x'.repeat(300_000))
  assert.equal((await once(peer, 'close'))[0], 1009)
})

test('a client that leaves cancels all its work, and one that stalls is timed out', async (t) => {
  const server = await startServer(t, { timeout: 1 })
  const outcomes = () => server.log.map(({ outcome }) => outcome)
  const [idle, leaving] = [await openRealtime(server), await openRealtime(server)]
  for (let count = 0; count < 8; count++) leaving.send('response.create', reading(LONG_SILENCE))
  await leaving.last('response.output_audio.delta')
  leaving.peer.terminate()
  await until(async () => (await server.metric('breeze_active_requests')) === 0)
  assert.deepEqual(new Set(outcomes()), new Set(['cancelled']))

  const [deaf, silent] = [await openRealtime(server), await openRealtime(server)]
  const dead = once((await openRealtime(server, { autoPong: false })).peer, 'close')
  deaf.send('response.create', reading(LONG_SILENCE))
  deaf.peer.pause()
  silent.send('response.create', { response: { input_stream: true } })
  assert.equal((await silent.last('response.done')).response.status_details.error.code, 'client_stalled')
  await until(() => outcomes().filter((outcome) => outcome === 'client_stalled').length === 2)
  await dead
  idle.send('response.create', reading('Still here.'))
  assert.equal((await idle.last('response.done')).response.status, 'completed')
})

test('closing finishes every response that was accepted, and then says goodbye', async (t) => {
  const server = await startServer(t)
  const { peer, send, last } = await openRealtime(server)
  for (let count = 0; count < 6; count++) send('response.create', reading('Hello.', { input_stream: true }))
  for (let count = 0; count < 6; count++) await last('response.created')
  const closed = Promise.all([once(peer, 'close'), server.close()])
  send('response.create', reading('Too late.'))
  assert.equal((await last('error')).error.code, 'shutting_down')
  for (let count = 0; count < 6; count++) send('response.input_text.done')
  for (let count = 0; count < 6; count++) assert.equal((await last('response.done')).response.status, 'completed')
  assert.equal((await closed)[0][0], 1001)
})
