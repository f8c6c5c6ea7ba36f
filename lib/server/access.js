'use strict'
// Who may call. A page on any web site can make a browser send requests to loopback, and can have its own name resolve
// to loopback. The first shows in `Origin`, and the second in `Host`.

const { createHash, timingSafeEqual } = require('node:crypto')
const { isIP } = require('node:net')
const os = require('node:os')
const { Refusal } = require('./errors')
const { isLoopback } = require('./settings')

/**
 * @import { IncomingMessage } from 'node:http'
 * @import { Settings } from './settings'
 */

/** A browser cannot set a WebSocket's headers, so OpenAI's clients offer the key as a subprotocol. */
const KEY_PROTOCOL = /(?:^|,) *openai-insecure-api-key\.([^ ,]+)/

/** @param {string} text */
const urlOf = (text) => (URL.canParse(text) ? new URL(text) : undefined)

/**
 * @param {string} name As a URL has it.
 * @param {Settings} settings
 */
function isOwnHost(name, { host, allowHosts }) {
  const bare = name.replace(/^\[|\]$/g, '')
  if (isLoopback(bare) || allowHosts.includes(name) || allowHosts.includes('*')) return true
  // An address cannot be made to resolve elsewhere, and behind NAT the server does not know its own.
  const machine = os.hostname().toLowerCase()
  return !isLoopback(host) && (isIP(bare) !== 0 || name === machine || name === `${machine}.local`)
}

/**
 * @param {IncomingMessage} request
 * @param {Settings} settings
 * @returns {string | undefined} The request's origin, if that is another site which is allowed.
 */
function checkSite({ headers: { host = '', origin } }, settings) {
  /** @type {(code: string, message: string) => Refusal} */
  const forbidden = (code, message) => new Refusal(403, code, message, { detail: message })
  const own = /^[\w.:[\]-]+$/.test(host) ? urlOf(`http://${host}`) : undefined
  if (!own) throw new Refusal(400, 'invalid_host', 'The Host header is missing or malformed')
  if (!isOwnHost(own.hostname, settings))
    throw forbidden('foreign_host', `To be reached by this name, the server needs --allow-host ${own.hostname}`)
  if (origin === undefined) return undefined
  const site = urlOf(origin)
  // Behind a proxy, the scheme may be https.
  if (site?.host && site.host === urlOf(`${site.protocol}//${host}`)?.host) return undefined
  if (settings.allowOrigins.includes(origin) || settings.allowOrigins.includes('*')) return origin
  const advice = site?.host ? `${site.protocol}//${site.host}` : "'*'"
  throw forbidden('foreign_origin', `To be called by this page, the server needs --allow-origin ${advice}`)
}

/**
 * Whether the request has the key, or none is needed.
 * @param {IncomingMessage} request
 * @param {Settings} settings
 */
function isTrusted({ headers }, { apiKey }) {
  if (apiKey === undefined) return true
  const [, given = ''] =
    /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ??
    KEY_PROTOCOL.exec(headers['sec-websocket-protocol'] ?? '') ??
    []
  const digest = (/** @type {string} */ key) => createHash('sha256').update(key).digest()
  return timingSafeEqual(digest(given), digest(apiKey))
}

/** @type {(request: IncomingMessage, settings: Settings) => void} */
function checkKey(request, settings) {
  if (!isTrusted(request, settings))
    throw new Refusal(401, 'invalid_api_key', "Send the server's API key, as 'Authorization: Bearer KEY'")
}

module.exports = { checkKey, checkSite, isTrusted }
