'use strict'
// The server's HTTP API, as its clients use it.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { SERVING } = require('../lib/server/settings')
const { decode, hasFfmpeg } = require('../quality/ffmpeg')
const { load, miniature } = require('./support/engines')
const { connect, hold, refusal, request, startServer, until } = require('./support/server')

const NEEDS_FFMPEG = { skip: !hasFfmpeg() && 'needs ffmpeg' }
const TEXT = 'The parcel left at noon. It costs $5.'
const eventsIn = (text) => text.match(/^data: .*\n\n/gm).map((line) => JSON.parse(line.slice('data: '.length)))

test("a request's fields are the library's options, under either spelling", async (t) => {
  const [server, engine] = [await startServer(t), await load(t)]
  const options = { seed: 3, speed: 1.5, pitch: 2, pauses: { sentence: 1 }, pronunciations: { noon: 'midday' } }
  const audio = await engine.synthesize(TEXT, options)
  assert.deepEqual(await server.bytes({ input: TEXT, ...options }), await audio.encode('pcm', { sampleRate: 24_000 }))
  for (const field of ['sample_rate', 'sampleRate'])
    assert.deepEqual(
      await server.bytes({ input: TEXT, ...options, [field]: 8000 }),
      await audio.encode('pcm', { sampleRate: 8000 }),
    )
})

test(
  'ffmpeg decodes each format to the length of the speech, and even a text with nothing to say',
  NEEDS_FFMPEG,
  async (t) => {
    const server = await startServer(t)
    const seconds = (await server.bytes({ input: TEXT })).length / 48_000
    const types = { mp3: 'mpeg', opus: 'ogg', aac: 'aac', flac: 'flac', wav: 'wav', pcm: 'pcm' }
    for (const [format, type] of Object.entries(types))
      for (const [input, expected] of Object.entries({ [TEXT]: seconds, '---': 0.1 })) {
        const response = await server.speak({ input, seed: 1, response_format: format })
        assert.equal(response.headers.get('content-type'), `audio/${type}`)
        const bytes = new Uint8Array(await response.arrayBuffer())
        const { samples } = decode(bytes, { format, rawRate: 24_000, to: 16_000 })
        assert.ok(Math.abs(samples.length / 16_000 - expected) < 0.2, `${format}: ${samples.length}`)
      }
  },
)

test('audio leaves while the rest is still to be made', async (t) => {
  const server = await startServer(t)
  const response = await hold(server)
  assert.deepEqual([response.statusCode, server.log], [200, []])
  response.destroy()
})

test('events and JSON carry the same audio, with word times and subtitles if asked', async (t) => {
  const [server, engine] = [await startServer(t), await load(t)]
  const [audio, bare] = [await engine.synthesize(TEXT, { seed: 1 }), await server.bytes({ input: TEXT })]
  const answer = async (fields) => (await server.bytes({ input: TEXT, ...fields })).toString()

  const plain = eventsIn(await answer({ stream_format: 'sse' }))
  assert.deepEqual([...new Set(plain.map(({ type }) => type))], ['speech.audio.delta', 'speech.audio.done'])
  assert.deepEqual(Buffer.concat(plain.slice(0, -1).map(({ audio }) => Buffer.from(audio, 'base64'))), bare)
  assert.equal(plain.at(-1).usage.input_tokens, TEXT.length)

  const timed = eventsIn(await answer({ stream_format: 'sse', timestamps: true, subtitles: 'vtt' }))
  assert.deepEqual([timed[0].type, timed.at(-1).subtitles], ['speech.audio.timestamps', audio.toSubtitles('vtt')])
  assert.deepEqual(
    timed.flatMap(({ words = [] }) => words),
    audio.words,
  )

  const whole = JSON.parse(await answer({ stream_format: 'json', subtitles: 'srt' }))
  assert.deepEqual([Buffer.from(whole.audio, 'base64'), whole.words], [bare, audio.words])
  assert.equal(whole.subtitles, audio.toSubtitles('srt'))
})

test('a preview is that of the library', async (t) => {
  const [server, engine] = [await startServer(t), await load(t)]
  assert.deepEqual((await server.json('/v1/audio/preview', { input: TEXT })).pieces, await engine.preview(TEXT))
})

test('warnings reach a client of bare audio in a header, as text', async (t) => {
  const server = await startServer(t)
  const response = await server.speak({ input: 'It is <voice name="é\r\nX: y">so</voice>.', instructions: 'Whisper' })
  assert.equal(decodeURIComponent(response.headers.get('breeze-warnings').split(',')[0]), 'small ignores instructions')
  assert.equal(response.headers.get('x'), null)
  await response.arrayBuffer()
})

test('Open WebUI finds its lists without a key, and is spoken to', async (t) => {
  const server = await startServer(t, { apiKey: 'secret' })
  const [{ voices }, { models }] = await Promise.all(
    ['voices', 'models'].map((name) => server.json(`/v1/audio/${name}`, undefined, { headers: {} })),
  )
  assert.deepEqual([models[0].id, typeof voices[0].name], ['small', 'string'])
  for (const model of [models[0].id, 'tts-1', '']) await server.bytes({ model, voice: voices[0].id })
})

test("SillyTavern's, LiveKit's, Pipecat's and Java's requests are answered", async (t) => {
  const server = await startServer(t)
  const body = { input: 'Hello.', response_format: 'mp3', voice: ' echo ', speed: 1, model: 'tts-1' }
  const answers = [
    await server.speak(body, { headers: { Authorization: 'Bearer ' } }),
    await server.call('/v1/'),
    await server.speak({
      model: 'gpt-4o-mini-tts',
      voice: { id: 'marin' },
      response_format: 'pcm',
      instructions: null,
    }),
    await server.call('/v1/audio/speech', `\ufeff${JSON.stringify(body)}`),
  ]
  for (const answer of answers)
    assert.deepEqual([answer.status, (await answer.arrayBuffer()).byteLength > 0], [200, true])
  const headers = { Connection: 'Upgrade, HTTP2-Settings', Upgrade: 'h2c', 'HTTP2-Settings': 'AAMAAABk' }
  assert.equal((await request(`${server.url}/v1/audio/speech`, { body, headers })).resume().statusCode, 200)
})

test("LibreChat's answers play when joined end to end", NEEDS_FFMPEG, async (t) => {
  const server = await startServer(t)
  const body = { input: TEXT, model: 'tts-1', voice: 'alloy', backend: 'piper', response_format: undefined }
  const one = await server.bytes(body)
  const [single, joined] = [one, Buffer.concat([one, one])].map((bytes) => decode(bytes, { to: 22_050 }))
  assert.deepEqual([joined.complaints, joined.samples.length], ['', 2 * single.samples.length])
})

test("a bad request fails in OpenAI's shape, and names its field", async (t) => {
  const server = await startServer(t)
  const faults = [
    { input: '' },
    { input: ['Hello.'] },
    { speed: 'fast' },
    { speed: 11 },
    { response_format: 'webm' },
    { stream_format: 'audio', subtitles: 'srt' },
    { top_k: 5 },
    { voice: 7 },
    { voice: 'nobody' },
    { model: {} },
  ]
  for (const fields of faults) assert.equal((await refusal(server.speak(fields), 400)).param, Object.keys(fields)[0])
  await refusal(server.speak({ language: 'tlh' }), 400, 'ERR_INVALID_OPTION')
  await refusal(server.speak({ response_format: 'wav', bitrate: 64_000 }), 400, 'ERR_INVALID_OPTION')
  await refusal(server.speak({ model: 'kokoro' }), 404, 'model_not_found')
  for (const body of ['{', '[]', 'null', '', Buffer.from('{"input":"é"}', 'latin1')])
    await refusal(server.call('/v1/audio/speech', body), 400, 'invalid_json')
  await refusal(server.call('/audio/speech', {}), 404)
  await refusal(server.call('/v1/audio/speech'), 405)
  await refusal(server.call('/v1/realtime'), 426)
})

test('requests that share a connection are answered in order', async (t) => {
  const server = await startServer(t)
  const { socket, ended } = await connect(server.url)
  const body = '{"input":"Hello."}'
  const post = `POST /v1/audio/speech HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`
  socket.write(`${post.repeat(12)}GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n`)
  const types = (await ended).bytes.toString('latin1').match(/(?<=content-type: )\S+/gi)
  assert.deepEqual(types, [...Array(12).fill('audio/mpeg'), 'application/json'])
})

test('metrics count what was spoken, and no label comes from a client', async (t) => {
  const server = await startServer(t)
  const audio = await server.bytes({ input: TEXT })
  await refusal(server.call('/private-words'), 404)
  await until(() => server.log.length === 2)
  assert.equal(await server.metric('breeze_requests_total{route="/v1/audio/speech",model="small",outcome="ok"}'), 1)
  assert.equal(await server.metric('breeze_requests_total{route="other",model="",outcome="not_found"}'), 1)
  assert.equal(await server.metric('breeze_characters_total{model="small"}'), TEXT.length)
  assert.ok(
    Math.abs((await server.metric('breeze_audio_seconds_total{model="small"}')) - audio.length / 48_000) < 0.001,
  )
  assert.equal((await server.json('/health')).status, 'ok')
})

test('the OpenAPI description has every option that a model lists, and none that names a file', async (t) => {
  const names = ['piper', 'supertonic', 'chatterbox', 'breeze']
  const models = await Promise.all(names.map(async (name) => `${name}=${(await miniature(name)).gguf}`))
  const server = await startServer(t, { models })
  const { properties } = (await server.json('/openapi.json')).components.schemas.SpeechRequest
  const listed = (await server.json('/v1/models')).data.flatMap(({ options }) => options)
  assert.ok(listed.includes('depth_top_k') && listed.every((name) => name in properties))
  assert.deepEqual([properties.speed.minimum, properties.response_format.default], [0.1, 'mp3'])
  assert.ok(['reference', 'watermark', 'kanji_dictionary'].every((name) => !(name in properties)))
  for (const model of names) {
    const fields = { model, ...(model !== 'piper' && model !== 'supertonic' && { max_frames: 40 }) }
    const [usual, fast] = [await server.bytes(fields), await server.bytes({ ...fields, speed: 4 })]
    assert.ok(fast.length < usual.length / 2, model)
  }
})

test('the types and the manual have every option of serve, and the manual its default', () => {
  const [types, manual] = ['server.d.ts', 'docs/server.md'].map((name) =>
    fs.readFileSync(path.join(__dirname, '..', name), 'utf8'),
  )
  const own = Object.keys(SERVING).slice(0, Object.keys(SERVING).indexOf('onLog') + 1)
  const typed = /interface ServeOptions[^]*?\n}/.exec(types)[0].match(/\w+(?=\?:)|(?<=')(watermark|kanji\w+)/g)
  assert.deepEqual(typed.sort(), own.toSorted())
  for (const name of own) {
    const row = manual.split('\n').find((line) => line.startsWith('| ') && line.split('|')[2].trim() === `\`${name}\``)
    assert.ok(row?.replaceAll(',', '').includes(SERVING[name].default ?? ''), name)
  }
})
