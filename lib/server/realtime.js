'use strict'
// The part of OpenAI's Realtime protocol that reads text aloud, with three events of ours for a text that comes in parts.

const { randomUUID } = require('node:crypto')
const { Refusal, badRequest, cancelled, closing, tooMany } = require('./errors')
const { PCM_RATE, SPEECH, checkLength, checkText, fieldName, parseFields } = require('./fields')
const { planOf, speak } = require('./speech')
const { TextInParts } = require('./text-in-parts')

/**
 * @import { Socket } from 'node:net'
 * @import { WebSocket } from 'ws'
 * @import { EncodeOptions } from '../../index'
 * @import { Fields } from './fields'
 * @import { Model } from './models'
 * @import { Service } from './service'
 * @import { Plan } from './speech'
 * @import { Work } from './work'
 *
 * @typedef {object} Response
 * @property {string} id
 * @property {unknown} metadata The client's own.
 * @property {Plan} plan
 * @property {EncodeOptions} encoding
 * @property {string | TextInParts} text
 * @property {boolean} [hasStarted] Its turn has come.
 * @property {Work} [work] Unless it was then refused.
 */

const ROUTE = '/v1/realtime'
/** A client may ask for each sentence of a long answer at once. This many are spoken side by side, and the rest wait. */
const [MOST_RUNNING, MOST_OPEN] = [4, 256]
/** Of events that a client has not read. Audio waits for its reader, so only a flood of others gets here. */
const MOST_UNREAD_BYTES = 4 * 2 ** 20
const MOST_METADATA_CHARACTERS = 16_384
/** @type {Map<unknown, EncodeOptions>} */
const FORMATS = new Map([
  ['audio/pcm', { format: 'pcm', sampleRate: PCM_RATE }],
  ['audio/pcmu', { format: 'mulaw' }],
  ['audio/pcma', { format: 'alaw' }],
])
/** `instructions` tells OpenAI's model to read aloud. Pipecat ends it with what its user wrote about the voice. */
const DELIVERY = /\nDelivery instructions: (.*)$/s
const OUTPUT_FIELDS = ['format', 'voice', ...Object.keys(SPEECH).map(fieldName)]

/** @param {string} kind */
const newId = (kind) => `${kind}_${randomUUID().replaceAll('-', '')}`

/** @param {any} format */
function encodingOf(format) {
  const encoding = FORMATS.get(format?.type)
  if (encoding && (format.rate ?? encoding.sampleRate) === encoding.sampleRate) return encoding
  throw badRequest('format', `The format is audio/pcm at ${PCM_RATE} Hz, audio/pcmu or audio/pcma`)
}

/**
 * @param {unknown} items
 * @returns {string[]}
 */
function textsOf(items) {
  const listed = (/** @type {unknown} */ list) => (Array.isArray(list) ? list : [undefined])
  const read = listed(items).filter((item) => item?.role !== 'system')
  const texts = read.flatMap((item) => listed(item?.content)).map((part) => part?.text)
  if (texts.every((text) => typeof text === 'string')) return texts
  throw badRequest('input', 'Only messages of text can be spoken')
}

class RealtimeSession {
  #service
  #peer
  #socket
  #models
  #id = newId('sess')
  /** @type {Fields} The session's `audio.output`, which also takes our speech options. */
  #output = { format: { type: 'audio/pcm', rate: PCM_RATE } }
  /** What a response without `input` reads: the items that have come since the last one. */
  #unread = ''
  /** @type {Map<unknown, Response>} */
  #responses = new Map()
  /** @type {Buffer[]} Events are handled in order, and some have to wait for the disk. */
  #inbox = []

  /**
   * @param {Service} service
   * @param {WebSocket} peer
   * @param {Socket} socket
   * @param {Model[]} models Those that the URL leaves open.
   */
  constructor(service, peer, socket, models) {
    this.#service = service
    this.#peer = peer
    this.#socket = socket
    this.#models = models
    let isAlive = true
    const beat = () => {
      // A ping waits behind audio, and a client that does not read that is timed out by its work.
      if (!isAlive && this.#responses.size === 0) return peer.terminate()
      isAlive = false
      peer.ping()
    }
    const heartbeat = setInterval(beat, 1000 * service.settings.timeout)
    peer.on('pong', () => (isAlive = true))
    peer.on('ping', () => this.#checkReading())
    peer.on('message', (data) => {
      if (this.#inbox.push(/** @type {Buffer} */ (data)) === 1) void this.#handleInbox()
      else peer.pause()
    })
    // It has closed the connection with the status for the fault.
    peer.on('error', () => {})
    peer.on('close', () => {
      clearInterval(heartbeat)
      for (const response of [...this.#responses.values()].reverse()) this.#cancel(response)
    })
    this.#tell('session.created', { session: this.#describe() })
  }

  async #handleInbox() {
    for (; this.#inbox.length > 0; this.#inbox.shift()) {
      /** @type {Fields | undefined} */
      let event
      try {
        if (!this.#socket.destroyed) await this.#handle((event = parseFields(this.#inbox[0])))
      } catch (error) {
        const id = typeof event?.event_id === 'string' ? event.event_id : null
        this.#tell('error', { error: { ...this.#service.refuse(ROUTE, error).toJSON(), event_id: id } })
      }
    }
    this.#peer.resume()
  }

  /** @param {Fields} event */
  #handle({ type, session, item, response, response_id: id, delta }) {
    switch (type) {
      case 'session.update':
        return this.#update(session ?? {})
      case 'conversation.item.create':
        return this.#addItem(item)
      case 'response.create':
        return this.#create(response ?? {})
      case 'response.cancel': {
        const chosen = [...this.#responses.values()].filter((response) => response.id === (id ?? response.id))
        if (chosen.length === 0) throw new Refusal(400, 'response_cancel_not_active', 'That response is not open')
        return chosen.reverse().forEach((response) => this.#cancel(response))
      }
      case 'response.input_text.append':
        return this.#textOf(id).add(delta)
      case 'response.input_text.flush':
        return this.#textOf(id).flush()
      case 'response.input_text.done':
        return this.#textOf(id).end()
      default:
        throw new Refusal(400, 'unsupported_event', 'This server only reads text aloud', { param: 'type' })
    }
  }

  #describe() {
    const [id, model, audio] = [this.#id, this.#models[0].id, { output: this.#output }]
    return { type: 'realtime', object: 'realtime.session', id, model, output_modalities: ['audio'], audio }
  }

  /**
   * What a session or a response would be spoken with.
   * @param {Fields} changes
   * @param {Model[]} models
   */
  async #settle({ audio, instructions }, models = this.#models) {
    const delivery = typeof instructions === 'string' ? DELIVERY.exec(instructions)?.[1] : undefined
    const given = { ...this.#output, ...(delivery && { instructions: delivery }), ...Object(audio?.output) }
    const [encoding, plan] = [encodingOf(given.format), await planOf(this.#service, given, { models })]
    const output = Object.fromEntries(OUTPUT_FIELDS.map((name) => [name, given[name]]))
    return { output, encoding, plan }
  }

  /** @param {Fields} session */
  async #update(session) {
    const models = session.model ? this.#service.directory.modelsCalled(session.model) : this.#models
    this.#output = (await this.#settle(session, models)).output
    this.#models = models
    this.#tell('session.updated', { session: this.#describe() })
  }

  /** @param {Fields} item */
  #addItem(item) {
    const unread = [this.#unread, ...textsOf([item])].filter(Boolean).join('\n')
    checkLength(unread.length, this.#service.settings)
    this.#unread = unread
    const added = { id: newId('item'), ...item, object: 'realtime.item', status: 'completed' }
    for (const type of ['conversation.item.added', 'conversation.item.done']) this.#tell(type, { item: added })
  }

  /** @param {Fields} request */
  async #create(request) {
    const { settings } = this.#service
    const { input, metadata = null, input_stream: isInParts } = request
    if (this.#service.isDraining) throw closing()
    if (this.#responses.size >= MOST_OPEN) throw tooMany(`${MOST_OPEN} responses in one session`)
    if (JSON.stringify(metadata).length > MOST_METADATA_CHARACTERS)
      throw badRequest('metadata', `The metadata is over the limit of ${MOST_METADATA_CHARACTERS} characters`)
    const start = input ? textsOf(input).join('\n') : this.#unread
    if (!isInParts) checkText(start, settings)
    const { plan, encoding } = await this.#settle(request)
    if (this.#socket.destroyed) return
    if (!input) this.#unread = ''
    const text = isInParts ? new TextInParts(settings) : start
    if (text instanceof TextInParts) text.add(start)
    const response = { id: newId('resp'), metadata, plan, encoding, text }
    this.#responses.set(response.id, response)
    this.#tell('response.created', { response: describe(response, 'in_progress') })
    this.#startWaiting()
  }

  /** @param {unknown} id Without one, the latest response whose text is open. */
  #textOf(id) {
    const chosen = [...this.#responses.values()].filter((response) => response.id === (id ?? response.id))
    const text = chosen.map(({ text }) => text).findLast((text) => text instanceof TextInParts && text.isOpen)
    if (text instanceof TextInParts) return text
    throw badRequest('response_id', 'No such response takes text. Create one with input_stream: true')
  }

  #startWaiting() {
    for (const response of [...this.#responses.values()].slice(0, MOST_RUNNING)) {
      if (response.hasStarted) continue
      response.hasStarted = true
      this.#service
        .run(ROUTE, this.#socket, (work) => this.#speak(response, work), { wasAccepted: true })
        .then(
          (warnings) => this.#finish(response, { ...describe(response, 'completed'), warnings }),
          (refusal) => this.#fail(response, refusal),
        )
    }
  }

  /** @type {(response: Response, work: Work) => Promise<string[]>} Gives the warnings. */
  async #speak(response, work) {
    const { id, plan, text, encoding } = response
    response.work = work
    const place = { response_id: id, item_id: itemId(id), output_index: 0, content_index: 0 }
    /** @type {(type: string, more?: object) => Promise<void>} */
    const send = (type, more) => work.send((done) => this.#tell(type, { ...place, ...more }, done))
    const warnings = new Set()
    const source = text instanceof TextInParts ? text.readBy(work) : text
    for await (const { audio, remarks } of speak(work, plan, source, encoding)) {
      for (const { text: delta, words, warnings: more } of remarks) {
        more.forEach((warning) => warnings.add(warning))
        if (delta !== '') await send('response.output_audio_transcript.delta', { delta, words })
      }
      if (audio.length > 0) await send('response.output_audio.delta', { delta: Buffer.from(audio).toString('base64') })
    }
    await send('response.output_audio.done')
    return [...warnings]
  }

  /** @param {Response} response */
  #cancel(response) {
    if (response.hasStarted) response.work?.abort()
    else this.#fail(response, cancelled())
  }

  /** @type {(response: Response, refusal: Refusal) => void} */
  #fail(response, refusal) {
    const [status, cause] =
      refusal.code === 'cancelled' ? ['cancelled', { reason: 'client_cancelled' }] : ['failed', { error: refusal }]
    this.#finish(response, { ...describe(response, status), status_details: { type: status, ...cause } })
    if (refusal.code === 'client_stalled' && this.#peer.bufferedAmount > 0) this.#peer.terminate()
  }

  /** @type {(response: Response, outcome: object) => void} */
  #finish({ id, text }, outcome) {
    if (text instanceof TextInParts) text.end()
    this.#responses.delete(id)
    this.#tell('response.done', { response: outcome })
    this.#startWaiting()
  }

  /**
   * @param {string} type
   * @param {object} fields
   * @param {(error?: Error) => void} [onSent]
   */
  #tell(type, fields, onSent) {
    this.#peer.send(JSON.stringify({ type, event_id: newId('event'), ...fields }), onSent)
    this.#checkReading()
  }

  #checkReading() {
    if (this.#peer.bufferedAmount > MOST_UNREAD_BYTES) this.#peer.terminate()
  }
}

/** @param {string} responseId */
const itemId = (responseId) => responseId.replace('resp', 'item')

/** @type {(response: Response, status: string) => object} */
function describe({ id, metadata }, status) {
  const content = [{ type: 'output_audio' }]
  const item = { id: itemId(id), object: 'realtime.item', type: 'message', role: 'assistant', status, content }
  const output = status === 'completed' ? [item] : []
  return { object: 'realtime.response', id, status, status_details: null, output, metadata, usage: null }
}

module.exports = { RealtimeSession }
