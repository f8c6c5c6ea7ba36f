'use strict'
// What a client is told of a failure, which is never a path, and what the operator is, which is never a user's text.

const { BreezeError } = require('../..')

/** Seconds, for `Retry-After`. */
const RETRY_AFTER = 1
/** An absolute path, on any system. IPA between slashes is none. */
const PATH = /(?:^|[\s'"`(=])(?:[a-z]:[\\/]|\\\\|\/[^/\n]+\/[^\s/'",.)]|\/[\w-]+\.\w)/i

/** The status for each of the library's errors whose message helps a client. @type {Record<string, number>} */
const STATUSES = {
  ERR_INVALID_OPTION: 400,
  ERR_INVALID_AUDIO: 400,
  ERR_LIMIT: 413,
  ERR_PHONEMIZER: 500,
  ERR_MEMORY_BUDGET: 503,
}
/** @type {Record<number, string>} */
const TYPES = { 401: 'authentication_error', 403: 'permission_error', 429: 'rate_limit_error' }

class Refusal extends Error {
  /**
   * @param {number} status As in HTTP, for every protocol.
   * @param {string} code
   * @param {string} message For the client.
   * @param {{ param?: string, detail?: string }} [more] The field at fault, and words for the operator's log.
   */
  constructor(status, code, message, { param, detail } = {}) {
    super(message)
    this.status = status
    this.code = code
    this.param = param
    this.detail = detail
  }

  /** @returns {Record<string, string>} */
  get headers() {
    if (this.status === 401) return { 'WWW-Authenticate': 'Bearer' }
    return this.status === 429 || this.status === 503 ? { 'Retry-After': String(RETRY_AFTER) } : {}
  }

  /** In OpenAI's shape. */
  toJSON() {
    const type = this.status >= 500 ? 'server_error' : (TYPES[this.status] ?? 'invalid_request_error')
    return { message: this.message, type, param: this.param ?? null, code: this.code }
  }
}

/**
 * @param {string | undefined} param
 * @param {string} message
 */
const badRequest = (param, message) => new Refusal(400, 'invalid_value', message, { param })

/** Why work ends when nobody wants it any more. The status is nginx's for that. */
const cancelled = () => new Refusal(499, 'cancelled', 'The request was cancelled')

/** @param {string} what */
const tooMany = (what) => new Refusal(429, 'rate_limit_exceeded', `The server has its limit of ${what}. Try again soon`)

const closing = () => new Refusal(503, 'shutting_down', 'The server is shutting down')

/**
 * @param {string} message
 * @param {string} otherwise What to say if it holds a path.
 */
function withoutPaths(message, otherwise) {
  return PATH.test(message) ? otherwise : message
}

/**
 * @param {unknown} error
 * @returns {Refusal}
 */
function asRefusal(error) {
  if (error instanceof Refusal) return error
  const { code, cause, message, stack = '' } = Object(error)
  if (code === 'ABORT_ERR') return cause instanceof Refusal ? cause : cancelled()
  const failed = 'The server could not do this. Its log says why'
  // A bug's message can quote anything, so only its place is kept.
  if (!(error instanceof BreezeError) || code === 'ERR_INTERNAL')
    return new Refusal(500, 'ERR_INTERNAL', failed, { detail: /^ {4}at .*:\d+:\d+\)?$/m.exec(stack)?.[0].trim() })
  const status = STATUSES[code] ?? 500
  const told = code in STATUSES ? withoutPaths(message, status < 500 ? 'The model cannot use this' : failed) : failed
  return new Refusal(status, code, told, { detail: status >= 500 ? message : undefined })
}

module.exports = { Refusal, asRefusal, badRequest, cancelled, closing, tooMany, withoutPaths }
