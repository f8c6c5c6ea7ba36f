'use strict'
// Who may call the server, its limits, and how it ends. Every socket here is the test's own, on loopback.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { json } = require('node:stream/consumers')
const { finished } = require('node:stream/promises')
const { test } = require('node:test')
const { BreezeError } = require('../index')
const { serve } = require('../lib/server')
const { checkSite } = require('../lib/server/access')
const { asRefusal } = require('../lib/server/errors')
const { settingsOf } = require('../lib/server/settings')
const { ENDLESS_TEXT, assertNothingHeld, miniature, scratch } = require('./support/engines')
const { CLI, start } = require('./support/programs')
const { LONG_SILENCE, connect, hold, openRealtime, refusal, request, startServer, until } = require('./support/server')

const statusOf = async (server, headers) => (await request(`${server.url}/health`, { headers })).resume().statusCode
const outcomes = (server) => server.log.map(({ outcome }) => outcome)
const post = (body, version = '1.1', length = body.length) =>
  `POST /v1/audio/speech HTTP/${version}\r\nHost: localhost\r\nContent-Length: ${length}\r\n\r\n${body}`

test('it listens on loopback, and elsewhere only with a key or consent', async (t) => {
  assert.match((await startServer(t)).url, /^http:\/\/127\.0\.0\.1:/)
  const refused = (options, message) =>
    assert.throws(() => settingsOf(options), { code: 'ERR_INVALID_OPTION', message })
  for (const host of ['0.0.0.0', '::', '192.0.2.1', 'localhost.example.com'])
    refused({ host }, /--api-key.*--allow-keyless/)
  refused({ host: '0.0.0.0', apiKey: 'k', wyoming: 1 }, /Wyoming has no keys/)
  refused({ host: '0.0.0.0', apiKey: '' }, /apiKey/)
  refused({ allowOrigins: ['example.com'] }, /not an origin/)
  for (const options of [{ host: '::1' }, { host: '::', apiKey: 'k' }, { host: '::', allowKeyless: true, wyoming: 1 }])
    assert.equal(settingsOf(options).host, options.host)
})

test('a port that is taken is a coded error, and nothing stays loaded', async (t) => {
  const server = await startServer(t, { idleTimeout: 0 })
  const options = { models: [(await miniature()).gguf], port: Number(new URL(server.url).port) }
  await assert.rejects(serve(options), { code: 'ERR_IO', message: /another program/ })
  assertNothingHeld()
})

test('a foreign Host or Origin is refused, on WebSockets too, unless it is allowed', async (t) => {
  const server = await startServer(t, { allowHosts: ['TTS.example'], allowOrigins: ['https://app.example/'] })
  const own = new URL(server.url).host
  const allowed = [{ Host: 'localhost:1' }, { Host: '[::1]' }, { Host: 'tts.example' }, { Origin: `http://${own}` }]
  for (const headers of [...allowed, { Host: 'tts.example', Origin: 'https://tts.example' }]) {
    assert.equal(await statusOf(server, headers), 200)
    await openRealtime(server, { headers })
  }
  const hosts = ['other.example', 'localhost.other.example', '192.0.2.1'].map((Host) => ({ Host }))
  const origins = ['https://other.example', 'null', 'http://127.0.0.1:1', 'http://app.example'].map((Origin) => ({
    Origin,
  }))
  for (const headers of [...hosts, ...origins]) {
    assert.equal(await statusOf(server, headers), 403)
    await assert.rejects(openRealtime(server, { headers }), /403/)
  }
  assert.equal(await statusOf(server, { Host: 'other.example@localhost' }), 400)

  const headers = { Origin: 'https://app.example', 'Access-Control-Request-Headers': 'authorization' }
  const asked = await server.call('/v1/audio/speech', undefined, { method: 'OPTIONS', headers })
  assert.equal(asked.headers.get('access-control-allow-headers'), 'authorization')
  for (const answer of [asked, await server.speak({}, { headers }), await server.speak({ speed: 0 }, { headers })]) {
    assert.equal(answer.headers.get('access-control-allow-origin'), 'https://app.example')
    await answer.arrayBuffer()
  }
})

test('beyond loopback, any address is its own, and a name is not', () => {
  const settings = settingsOf({ host: '0.0.0.0', apiKey: 'k' })
  assert.equal(checkSite({ headers: { host: '192.0.2.1:8880' } }, settings), undefined)
  assert.throws(() => checkSite({ headers: { host: 'other.example' } }, settings), { code: 'foreign_host' })
})

test('with a key, only the page, health and the descriptions are open', async (t) => {
  const server = await startServer(t, { apiKey: 'secret' })
  const { paths } = await server.json('/openapi.json')
  const open = []
  for (const [route, methods] of Object.entries(paths))
    for (const method of Object.keys(methods)) {
      const answer = await server.call(route, undefined, { method, headers: { Authorization: 'Bearer secre' } })
      if (answer.status !== 401) open.push(`${method} ${route}`)
      await answer.arrayBuffer()
    }
  assert.deepEqual(
    open,
    ['/v1/audio/voices', '/v1/audio/models', '/v1', '/health', '/openapi.json'].map((route) => `get ${route}`),
  )
  await server.bytes()
  await assert.rejects(openRealtime(server), /401/)
  await openRealtime(server, { headers: { Authorization: 'Bearer secret' } })
  const { peer } = await openRealtime(server, { protocols: ['realtime', 'openai-insecure-api-key.secret'] })
  assert.equal(peer.protocol, 'realtime')
})

test('a request names no file or repository, and no answer shows a path', async (t) => {
  const [kokoro, chatterbox] = [await miniature('kokoro'), await miniature('chatterbox')]
  const server = await startServer(t, { models: [kokoro.checkpoint, chatterbox.gguf] })
  const file = path.join(kokoro.checkpoint, 'voices', 'af_heart.bin')
  assert.ok(fs.existsSync(file))
  const model = server.models[1].id
  const attempts = [
    { model: kokoro.checkpoint },
    { model: 'some/repository' },
    { voice: file },
    { voice: path.relative('.', file) },
    { voice: { [file]: 1 } },
    { voice: { id: { [file]: 1 } } },
    { voice: { protocol: 'file:', host: '', pathname: file } },
    { voice: `af_heart+${file}` },
    { model, reference: { audio: file } },
    { model, watermark: file },
    { model, watermark: false },
    { model, kanjiDictionary: scratch },
  ]
  const answers = []
  for (const fields of attempts)
    answers.push(
      await refusal(
        server.speak(fields),
        fields.model?.includes(path.sep) || fields.model === 'some/repository' ? 404 : 400,
      ),
    )
  for (const route of ['/v1/models', '/v1/audio/voices', '/openapi.json', '/metrics'])
    answers.push(await (await server.call(route)).text())
  assert.doesNotMatch(JSON.stringify(answers), /Zoë/)
  assert.equal((await server.call('/studio/..%2fsettings.js')).status, 404)
})

test("a model's file that has gone is named to the operator alone", async (t) => {
  const copy = path.join(scratch, 'going.gguf')
  fs.copyFileSync((await miniature()).gguf, copy)
  const server = await startServer(t, { models: [copy], idleTimeout: 0 })
  await until(async () => (await server.metric('breeze_model_loaded{model="going"}')) === 0)
  fs.renameSync(copy, `${copy}.away`)
  assert.doesNotMatch((await refusal(server.speak(), 500)).message, /going/)
  assert.match(server.log[0].detail, /going\.gguf/)
  fs.renameSync(`${copy}.away`, copy)
  await server.bytes()
})

test("a message with any system's path is withheld, and a bug's is not even logged", () => {
  const told = (message) => asRefusal(new BreezeError('ERR_INVALID_OPTION', message)).message
  for (const file of ['/srv/a b/c', "'/a b/c'", '/model.gguf', 'C:\\voices', '\\\\host\\share'])
    assert.equal(told(`No file at ${file}`), 'The model cannot use this')
  for (const message of ['Write IPA as /ʃɪ/.', 'km/h and/or m/s']) assert.equal(told(message), message)
  const bug = asRefusal(new TypeError('private words'))
  assert.match(bug.detail, /server-safety/)
  assert.doesNotMatch(bug.detail + bug.message, /private/)
})

test('text, body and audio past their limits are refused before any audio', async (t) => {
  const server = await startServer(t, { maxCharacters: 300, maxSeconds: 20 })
  await refusal(server.speak({ input: 'a'.repeat(301) }), 413, 'text_too_long')
  await refusal(server.speak({ input: 'Wait <break time="10s"/> '.repeat(3) }), 413, 'audio_too_long')
  await refusal(server.speak({ input: ENDLESS_TEXT.slice(0, 200), speed: 0.1 }), 413, 'audio_too_long')
  // Neither body ever ends.
  const chunked = post(`80000\r\n${' '.repeat(0x80000)}`).replace(/Content-Length.*/, 'Transfer-Encoding: chunked')
  for (const sent of [chunked, post('', '1.1', 1e9)]) {
    const { socket, received } = await connect(server.url)
    socket.write(sent)
    await until(() => received().includes('HTTP/1.1 413'))
    socket.destroy()
  }
  assert.ok(server.log.every(({ seconds }) => !seconds))
})

test('a failure in mid-stream breaks the connection, in every framing and in HTTP/1.0', async (t) => {
  const server = await startServer(t, { maxSeconds: 3 })
  const body = {
    input: 'It is a test. '.repeat(2) + '<prosody rate="20%">It is a much longer test.</prosody> '.repeat(9),
  }
  body.pauses = false
  for (const format of ['audio', 'sse', 'json']) {
    const response = await request(`${server.url}/v1/audio/speech`, { body: { ...body, stream_format: format } })
    assert.equal(response.statusCode, 200)
    await assert.rejects(finished(response.resume()), { code: 'ECONNRESET' })
  }
  const { socket, ended } = await connect(server.url)
  socket.write(post(JSON.stringify(body), '1.0'))
  assert.equal((await ended).error?.code, 'ECONNRESET')
  assert.deepEqual(outcomes(server), Array(4).fill('audio_too_long'))
})

test('past the limit of requests comes 429, and a client that leaves cancels its work', async (t) => {
  const server = await startServer(t, { maxRequests: 2 })
  const held = [await hold(server), await hold(server)]
  const refused = await server.speak()
  assert.equal(refused.headers.get('retry-after'), '1')
  assert.equal((await refusal(refused, 429)).type, 'rate_limit_error')
  for (const response of held) response.destroy()
  await until(() => server.log.length === 3)
  assert.deepEqual(outcomes(server), ['rate_limit_exceeded', 'cancelled', 'cancelled'])
  assert.ok(server.log[1].seconds < 1000)
  await server.bytes()
})

test('past the limit of connections comes 429', async (t) => {
  const server = await startServer(t, { maxConnections: 2 })
  const [{ peer }, { socket }] = [await openRealtime(server), await connect(server.url)]
  const refused = await request(`${server.url}/health`)
  assert.deepEqual([refused.statusCode, refused.headers['retry-after']], [429, '1'])
  assert.match((await json(refused)).error.message, /2 connections/)
  await assert.rejects(openRealtime(server), /429/)
  socket.destroy()
  peer.terminate()
  await until(async () => (await statusOf(server)) === 200)
})

test('a client that stalls blocks nobody', async (t) => {
  const server = await startServer(t, { maxRequests: 12 })
  const senders = await Promise.all(Array.from({ length: 20 }, () => connect(server.url)))
  for (const { socket } of senders) socket.write(post('{', '1.1', 100))
  const readers = await Promise.all(Array.from({ length: 10 }, () => hold(server)))
  await server.bytes()
  for (const client of [...readers, ...senders.map(({ socket }) => socket)]) client.destroy()
})

test('a client that stalls, at any point, is timed out', async (t) => {
  const server = await startServer(t, { timeout: 0.3 })
  const senders = []
  for (const sent of ['', 'POST /v1/audio/sp', post('{', '1.1', 100)]) {
    senders.push(await connect(server.url))
    senders.at(-1).socket.write(sent)
  }
  const reader = await hold(server)
  await Promise.all(senders.map(({ ended }) => ended))
  await until(() => outcomes(server).includes('client_stalled'))
  await assert.rejects(finished(reader.resume()))
})

test('closing gives up on a request after the timeout, and frees everything', async (t) => {
  const server = await startServer(t, { timeout: 1, maxCharacters: 1e5, maxSeconds: 86_400 })
  const response = await hold(server, { input: ENDLESS_TEXT, speed: 0.3 })
  const broken = assert.rejects(finished(response.resume()))
  await server.close()
  await broken
  assert.deepEqual(outcomes(server), ['shutting_down'])
  assertNothingHeld()
})

test(
  'SIGTERM lets a request finish and takes no more, and the log has no text',
  { skip: process.platform === 'win32' },
  async () => {
    const { child, ended } = start(process.execPath, [
      CLI,
      'serve',
      '-m',
      (await miniature()).gguf,
      '--port',
      '0',
      '--json',
    ])
    const server = JSON.parse((await once(child.stdout, 'data'))[0])
    const bad = await request(`${server.url}/v1/audio/speech?private`, {
      body: { input: 'private', language: 'private' },
    })
    assert.equal(bad.resume().statusCode, 400)
    const response = await hold(server, { input: `private ${LONG_SILENCE}` })
    child.kill('SIGTERM')
    await until(() => statusOf(server).then((status) => status === 503, Boolean))
    await finished(response.resume())
    const { status, stderr } = await ended
    assert.deepEqual(
      [
        status,
        stderr
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line).outcome),
      ],
      [0, ['ERR_INVALID_OPTION', 'ok']],
    )
    assert.doesNotMatch(stderr, /private|Wait/)
  },
)
