'use strict'
// The HTTP server: who gets in, and how a failure is answered.

const http = require('node:http')
const { checkKey, checkSite } = require('../access')
const { Refusal } = require('../errors')
const { Hono, WebSocketServer, getRequestListener } = require('../libraries')
const { RealtimeSession } = require('../realtime')
const { ROUTES } = require('./routes')
const { readStudio } = require('./studio')

/**
 * @import { Socket } from 'node:net'
 * @import { HttpBindings } from '@hono/node-server'
 * @import { Listener } from '../index'
 * @import { Service } from '../service'
 */

const REALTIME = '/v1/realtime'
/** For the log, in place of a path that the server does not have: that may be anyone's text. */
const ELSEWHERE = 'other'

/** @param {Refusal} refusal */
const answerOf = (refusal) => Response.json({ error: refusal }, { status: refusal.status, headers: refusal.headers })

/**
 * @param {HttpBindings} bindings
 * @param {Service} service
 */
function admit({ incoming, outgoing }, service) {
  outgoing.setHeader('X-Content-Type-Options', 'nosniff').setHeader('Vary', 'Origin')
  const origin = checkSite(incoming, service.settings)
  if (origin) {
    outgoing.setHeader('Access-Control-Allow-Origin', origin)
    outgoing.setHeader('Access-Control-Expose-Headers', 'Retry-After, Breeze-Warnings')
  }
  try {
    service.checkConnection(incoming.socket)
  } catch (error) {
    outgoing.setHeader('Connection', 'close')
    throw error
  }
  if (service.isDraining) outgoing.setHeader('Connection', 'close')
}

/** @param {Service} service */
async function createApp(service) {
  /** @type {import('hono').Hono<{ Bindings: HttpBindings, Variables: { route?: string } }>} */
  const app = new Hono({ strict: false })
  app.onError((error, context) => answerOf(service.refuse(context.get('route') ?? ELSEWHERE, error)))
  app.use((context, next) => (admit(context.env, service), next()))
  app.options('*', ({ req }) => {
    const headers = {
      'Access-Control-Allow-Methods': 'GET, POST, DELETE',
      'Access-Control-Allow-Headers': req.header('Access-Control-Request-Headers') ?? '',
      'Access-Control-Max-Age': '600',
    }
    return new Response(null, { status: 204, headers })
  })
  for (const [path, answer] of await readStudio()) app.get(path, answer)
  for (const { method, path, isOpen, handle } of ROUTES)
    app.on(method, path.replace('{id}', ':id{.+}'), (context) => {
      const { incoming, outgoing } = context.env
      context.set('route', path)
      if (!isOpen) checkKey(incoming, service.settings)
      const [id, model] = [context.req.param('id'), context.req.query('model')]
      return handle({ service, route: path, incoming, outgoing, id, model })
    })
  app.all('*', ({ req, env }) => {
    const methods = ROUTES.filter(({ path }) => path === req.path).map(({ method }) => method)
    if (req.path === REALTIME) throw new Refusal(426, 'upgrade_required', 'This path takes a WebSocket')
    if (methods.length === 0)
      throw new Refusal(404, 'not_found', "There is no such path. A client's base URL ends in /v1")
    env.outgoing.setHeader('Allow', methods.join(', '))
    throw new Refusal(405, 'method_not_allowed', `This path takes ${methods.join(' or ')}`)
  })
  return app
}

/**
 * @param {Socket} socket
 * @param {Refusal} refusal
 */
function refuseUpgrade(socket, refusal) {
  const body = JSON.stringify({ error: refusal })
  const content = { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(body) }
  const headers = Object.entries({ ...refusal.headers, ...content, Connection: 'close' }).map((pair) => pair.join(': '))
  const lines = [`HTTP/1.1 ${refusal.status} ${http.STATUS_CODES[refusal.status]}`, ...headers, '', body]
  socket.end(lines.join('\r\n'), () => socket.destroy())
}

/**
 * Some clients, such as Java's, offer HTTP/2 with every request. Node takes any offer for a WebSocket's, so the request
 * is put back without it.
 * @param {http.Server} server
 * @param {http.IncomingMessage} request
 * @param {Buffer} rest What has come after its headers.
 */
function declineUpgrade(server, { method, url, httpVersion, headers, socket }, rest) {
  const kept = Object.entries(headers).flatMap(([name, value]) => (name === 'upgrade' ? [] : `${name}: ${value}`))
  const head = [`${method} ${url} HTTP/${httpVersion}`, ...kept, '', ''].join('\r\n')
  socket.unshift(Buffer.concat([Buffer.from(head, 'latin1'), rest]))
  server.emit('connection', socket)
}

/**
 * @param {Service} service
 * @returns {Promise<Listener>}
 */
async function createHttpServer(service) {
  const { settings } = service
  const timeout = Math.round(1000 * settings.timeout)
  const listener = getRequestListener((await createApp(service)).fetch, {
    overrideGlobalObjects: false,
    errorHandler: () => answerOf(service.refuse(ELSEWHERE, new Refusal(400, 'invalid_url', 'The URL is malformed'))),
  })
  const timeouts = { headersTimeout: timeout, requestTimeout: timeout, keepAliveTimeout: timeout }
  const server = http.createServer({ ...timeouts, connectionsCheckingInterval: Math.min(timeout, 1000) }, listener)
  // For a client that does not read a list. Work lifts this while it runs, and has its own.
  server.timeout = 2 * timeout
  server.on('connection', (socket) => service.connect(socket))

  const webSockets = new WebSocketServer({
    noServer: true,
    maxPayload: settings.maxJsonBytes,
    handleProtocols: (offered) => offered.has('realtime') && 'realtime',
  })
  server.on('upgrade', (request, _, rest) => {
    const { socket, headers, url = '' } = request
    if (headers.upgrade?.toLowerCase() !== 'websocket') return declineUpgrade(server, request, rest)
    try {
      checkSite(request, settings)
      service.checkConnection(socket)
      const [path, query] = url.split(/\?(.*)/)
      if (path !== REALTIME) throw new Refusal(404, 'not_found', `The only WebSocket is at ${REALTIME}`)
      checkKey(request, settings)
      const models = service.directory.modelsCalled(new URLSearchParams(query).get('model'))
      webSockets.handleUpgrade(request, socket, rest, (peer) => new RealtimeSession(service, peer, socket, models))
    } catch (error) {
      refuseUpgrade(socket, service.refuse(REALTIME, error))
    }
  })

  function endSessions() {
    server.closeIdleConnections()
    for (const peer of webSockets.clients) peer.close(1001, 'The server is shutting down')
  }
  return { server, endSessions }
}

module.exports = { createHttpServer }
