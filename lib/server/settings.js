'use strict'
// The options of `serve`, and the limits that are not options.

const { BlockList, isIP } = require('node:net')
const path = require('node:path')
const { BreezeError, limits } = require('../..')
const { checkOptions } = require('../options/check')
const { LOADING, SPEAKING } = require('../options/declarations')

/**
 * @import { LoadOptions, SpeechOptions } from '../../index'
 * @import { LogEntry } from '../../server'
 * @import { Options } from '../options/declarations'
 *
 * @typedef {object} Settings Checked, and with the defaults. Times are in seconds.
 * @property {string[]} models
 * @property {string} host
 * @property {number} port
 * @property {number} [wyoming]
 * @property {string} [apiKey]
 * @property {string[]} allowHosts
 * @property {string[]} allowOrigins
 * @property {string} [voices]
 * @property {Map<string, string>} aliases
 * @property {number | false} idleTimeout
 * @property {number} timeout
 * @property {number} maxCharacters
 * @property {number} maxSeconds
 * @property {number} maxUploadBytes
 * @property {number} maxJsonBytes
 * @property {number} maxRequests
 * @property {number} maxConnections
 * @property {(entry: LogEntry) => void} [onLog]
 * @property {Omit<LoadOptions, 'model'>} loading
 * @property {Pick<SpeechOptions, 'watermark' | 'kanjiDictionary'>} speaking
 */

/** A JSON body or a message may be this much larger than its text, for options such as pronunciations. */
const OPTION_BYTES = 256 * 1024
/** As in `\u4e2d`. */
const MOST_BYTES_A_CHARACTER = 6

const { model: MODEL, ...ENGINE } = LOADING

/** @type {Options} */
const SERVING = {
  models: {
    type: 'list',
    defaultNote: MODEL.defaultNote,
    help: 'A model, or NAME=MODEL to give it a name. The first is the default',
    flag: { name: 'model', short: 'm', value: 'MODEL' },
  },
  host: { type: 'name', default: '127.0.0.1', help: 'The address to listen on', flag: { value: 'ADDRESS' } },
  port: { type: 'integer', range: [0, 65_535], default: 8880, help: 'The port for HTTP; 0 takes a free one' },
  wyoming: { type: 'integer', range: [0, 65_535], help: 'Also serve Home Assistant here', flag: { value: 'PORT' } },
  apiKey: {
    type: 'name',
    defaultNote: 'BREEZE_API_KEY',
    help: 'The key that clients must send',
    flag: { value: 'KEY' },
  },
  allowKeyless: { type: 'boolean', help: 'Let other machines in without a key' },
  allowHosts: {
    type: 'list',
    help: 'Another name by which clients reach this server, or *',
    flag: { name: 'allow-host', value: 'NAME' },
  },
  allowOrigins: {
    type: 'list',
    help: 'A web site whose pages may call this server, or *',
    flag: { name: 'allow-origin', value: 'URL' },
  },
  voices: { type: 'path', help: 'Where to keep cloned voices', flag: { value: 'DIR' } },
  aliases: {
    type: 'list',
    help: 'Another name for a voice, such as alloy=bf_emma',
    flag: { name: 'alias', value: 'NAME=VOICE' },
  },
  idleTimeout: {
    type: 'number',
    range: [0, 86_400],
    default: 300,
    help: 'Free a model that has been idle for this long',
    whenFalse: 'Keep idle models in memory',
    flag: { value: 'SECONDS' },
  },
  timeout: {
    type: 'number',
    range: [0.1, 3600],
    default: 60,
    help: 'How long to wait for a client that stalls, for memory, and at the end for unfinished requests',
    flag: { value: 'SECONDS' },
  },
  maxCharacters: {
    type: 'integer',
    range: [1, limits.previewCharacters],
    default: 20_000,
    help: 'The longest text of a request',
  },
  maxSeconds: { type: 'number', range: [1, 86_400], default: 3600, help: 'The longest audio of a request' },
  maxUploadBytes: { type: 'integer', range: [1, limits.clipBytes], default: 25_000_000, help: 'The largest upload' },
  maxRequests: { type: 'integer', range: [1, limits.requests], default: 64, help: 'The most unfinished requests' },
  maxConnections: { type: 'integer', range: [1, 100_000], default: 256, help: 'The most open connections' },
  watermark: SPEAKING.watermark,
  kanjiDictionary: SPEAKING.kanjiDictionary,
  onLog: { type: 'callback', help: 'Called as each request ends' },
  ...ENGINE,
}

const LOOPBACK = new BlockList()
LOOPBACK.addSubnet('127.0.0.0', 8)
LOOPBACK.addAddress('::1', 'ipv6')

/** @param {string} host A name or an address, without brackets. */
function isLoopback(host) {
  const version = isIP(host)
  return version ? LOOPBACK.check(host, version === 6 ? 'ipv6' : 'ipv4') : host.toLowerCase() === 'localhost'
}

/** @param {string} message */
const invalid = (message) => new BreezeError('ERR_INVALID_OPTION', message)

/** @param {Record<string, any>} settings */
function checkExposure({ host, apiKey, wyoming, allowKeyless }) {
  if (apiKey !== undefined && !/^[\x21-\x7e]+$/.test(apiKey))
    throw invalid('The API key must be ASCII without spaces, and not empty, since it travels in a header')
  if (isLoopback(host) || allowKeyless) return
  const consent = '--allow-keyless (allowKeyless)'
  if (apiKey === undefined)
    throw invalid(`Other machines can reach ${host}. Set --api-key (apiKey), or let anyone in with ${consent}`)
  if (wyoming !== undefined)
    throw invalid(`Wyoming has no keys, so anyone who reaches ${host} could use its port. Accept that with ${consent}`)
}

/**
 * As a URL has it: in lower case, and without a port that goes without saying.
 * @param {string} given
 * @param {'hostname' | 'origin'} part
 */
function allowed(given, part) {
  if (given === '*') return given
  const text = given.includes('://') || part === 'origin' ? given : `http://${isIP(given) === 6 ? `[${given}]` : given}`
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url?.host) return part === 'origin' ? `${url.protocol}//${url.host}` : url.hostname
  throw invalid(`'${given}' is not ${part === 'origin' ? 'an origin such as https://example.com' : 'a host name'}`)
}

/**
 * @param {string} text
 * @returns {[string, string]}
 */
function alias(text) {
  const [, name, voice] = /^([^=]+)=(.+)$/.exec(text) ?? []
  if (name === undefined) throw invalid(`An alias is written NAME=VOICE, not '${text}'`)
  return [name, voice]
}

/**
 * @param {unknown} options
 * @returns {Settings}
 */
function settingsOf(options) {
  const { watermark, kanjiDictionary, ...checked } = checkOptions(options, SERVING, 'serve')
  checked.apiKey ??= process.env.BREEZE_API_KEY
  checkExposure(checked)
  // Paths are made absolute, which is how errors.js knows them in a message.
  const absolute = (/** @type {any} */ value) => (typeof value === 'string' ? path.resolve(value) : value)
  const loading = Object.fromEntries(Object.entries(checked).filter(([name]) => Object.hasOwn(ENGINE, name)))
  const { models = [], allowHosts = [], allowOrigins = [], aliases = [], idleTimeout } = checked
  return {
    .../** @type {Settings} */ (checked),
    models: models.length > 0 ? models : [MODEL.defaultNote],
    allowHosts: [checked.host, ...allowHosts].map((host) => allowed(host, 'hostname')),
    allowOrigins: allowOrigins.map((/** @type {string} */ origin) => allowed(origin, 'origin')),
    voices: absolute(checked.voices),
    aliases: new Map(aliases.map(alias)),
    idleTimeout: idleTimeout === true ? SERVING.idleTimeout.default : idleTimeout,
    maxJsonBytes: OPTION_BYTES + MOST_BYTES_A_CHARACTER * checked.maxCharacters,
    loading: { ...loading, cacheDir: absolute(loading.cacheDir) },
    speaking: { watermark: absolute(watermark), kanjiDictionary: absolute(kanjiDictionary) },
  }
}

module.exports = { SERVING, isLoopback, settingsOf }
