'use strict'
// A request's body, within its limit.

const { Refusal, badRequest, cancelled, tooMany } = require('../errors')
const { parseFields } = require('../fields')

/**
 * @import { IncomingMessage } from 'node:http'
 * @import { Fields } from '../fields'
 * @import { Service } from '../service'
 * @import { Call } from './routes'
 */

/** All uploads together may hold as many bytes as this many of the largest. */
const MOST_UPLOADS = 4
/** Of a form's fields, these are text whatever they look like. The others are JSON, such as `0.5` or `false`. */
const TEXT_FIELDS = ['model', 'name', 'text', 'voice']

/** The bytes that each server's unfinished uploads hold. @type {WeakMap<Service, number>} */
const held = new WeakMap()

/**
 * @param {IncomingMessage} incoming
 * @param {number} limit In bytes.
 * @param {(bytes: number) => void} [onPart] It may throw.
 */
async function readBody(incoming, limit, onPart) {
  const tooLarge = () => new Refusal(413, 'body_too_large', `The body is over the limit of ${limit} bytes`)
  if (Number(incoming.headers['content-length']) > limit) throw tooLarge()
  const parts = []
  let length = 0
  try {
    for await (const part of incoming.iterator({ destroyOnReturn: false })) {
      if ((length += part.length) > limit) throw tooLarge()
      onPart?.(part.length)
      parts.push(part)
    }
  } catch (error) {
    throw error instanceof Refusal ? error : cancelled()
  }
  return Buffer.concat(parts)
}

/** @param {Call} call */
async function readJson({ incoming, service }) {
  return parseFields(await readBody(incoming, service.settings.maxJsonBytes))
}

/** @param {string} text */
function typed(text) {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/**
 * @param {Uint8Array} bytes
 * @param {string} type
 * @param {string} fileField
 */
async function parseForm(bytes, type, fileField) {
  const form = await new Response(bytes, { headers: { 'Content-Type': type } }).formData().catch(() => {
    throw new Refusal(400, 'invalid_form', 'The body must be multipart/form-data')
  })
  const file = form.get(fileField)
  if (file === null || typeof file === 'string') throw badRequest(fileField, `${fileField} must be an uploaded file`)
  const texts = [...form].filter(([, value]) => typeof value === 'string' && value !== '')
  /** @type {Fields} */
  const fields = Object.fromEntries(
    texts.map(([name, value]) => [name, TEXT_FIELDS.includes(name) ? value : typed(String(value))]),
  )
  return { fields, audio: new Uint8Array(await file.arrayBuffer()) }
}

/**
 * Reads a form that has one recording. Its bytes count as held until `use` has ended.
 * @template Result
 * @param {Call} call
 * @param {string} fileField
 * @param {(fields: Fields, audio: Uint8Array) => Promise<Result>} use
 */
async function withUpload({ incoming, service }, fileField, use) {
  const { maxUploadBytes } = service.settings
  let own = 0
  const hold = (/** @type {number} */ bytes) => {
    own += bytes
    held.set(service, (held.get(service) ?? 0) + bytes)
    if (bytes > 0 && (held.get(service) ?? 0) > MOST_UPLOADS * maxUploadBytes) throw tooMany('uploads')
  }
  try {
    const type = incoming.headers['content-type'] ?? ''
    const { fields, audio } = await parseForm(await readBody(incoming, maxUploadBytes, hold), type, fileField)
    return await use(fields, audio)
  } finally {
    hold(-own)
  }
}

module.exports = { readJson, withUpload }
