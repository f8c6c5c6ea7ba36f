'use strict'
// Home Assistant's protocol. A connection speaks one text at a time, in order.

const net = require('node:net')
const { version } = require('../../../package.json')
const { Refusal, badRequest } = require('../errors')
const { checkText } = require('../fields')
const { planOf, speak } = require('../speech')
const { TextInParts } = require('../text-in-parts')
const { EventReader, eventBytes } = require('./events')

/**
 * @import { Listener } from '../index'
 * @import { Service } from '../service'
 * @import { Event } from './events'
 */

const ROUTE = 'wyoming'

/** @param {Service} service */
async function describe({ directory }) {
  /** @type {(name: string, description: string, makers: string) => object} */
  const artifact = (name, description, makers) => ({
    name,
    description,
    attribution: { name: makers, url: '' },
    installed: true,
    version,
  })
  const voices = (await directory.voices()).map((entry) => {
    const { id, name, model } = entry
    const description = name === model.id ? name : `${name} (${model.id})`
    return { ...artifact(id, description, model.info.family), languages: directory.languagesOf(entry) }
  })
  const program = artifact('breeze-tts', 'On-device text-to-speech', 'breeze-tts')
  return { tts: [{ ...program, voices, supports_synthesize_streaming: true }] }
}

/**
 * A client names a voice, or only a language, as in `de` or `pt_BR`.
 * @param {Service} service
 * @param {any} voice
 */
async function planFor(service, voice) {
  const { directory } = service
  if (voice?.name || typeof voice?.language !== 'string') return planOf(service, { voice: voice?.name })
  const wanted = voice.language.replace('_', '-').toLowerCase()
  const spoken = directory.models.flatMap((model) => model.info.languages.map((language) => ({ model, language })))
  const found =
    spoken.find(({ language }) => language.toLowerCase() === wanted) ??
    spoken.find(({ language }) => language.split('-')[0] === wanted.split('-')[0])
  if (!found) throw badRequest('language', 'No model of this server speaks that language')
  return planOf(service, { language: found.language }, { models: [found.model] })
}

class Session {
  #service
  #socket
  /** @type {TextInParts | undefined} From `synthesize-start` to `synthesize-stop`. */
  #text
  /** @type {Promise<void> | undefined} */
  #speaking

  /**
   * @param {Service} service
   * @param {net.Socket} socket
   */
  constructor(service, socket) {
    this.#service = service
    this.#socket = socket
  }

  async run() {
    const [socket, { maxJsonBytes, timeout }] = [this.#socket, this.#service.settings]
    // Work has its own timeouts.
    socket.setTimeout(1000 * timeout).on('timeout', () => this.#speaking || socket.destroy())
    try {
      this.#service.checkConnection(socket)
      const reader = new EventReader(maxJsonBytes)
      for await (const bytes of socket.iterator({ destroyOnReturn: false }))
        for (const event of reader.read(bytes)) if (socket.writable) await this.#handle(event)
      // A client such as netcat closes its side and goes on reading. One that has left fails the next write.
      if (this.#text) socket.destroy()
      await this.#speaking
      socket.end()
    } catch (error) {
      if (!socket.destroyed) this.#fail(error)
    } finally {
      this.#text?.end()
    }
  }

  /** @param {Event} event */
  async #handle({ type, data }) {
    const { settings } = this.#service
    if (type === 'describe') await this.#tell('info', await describe(this.#service))
    else if (type === 'ping') await this.#tell('pong', { text: data.text })
    else if (type === 'synthesize-chunk') this.#text?.add(data.text)
    else if (type === 'synthesize-stop') {
      this.#text?.end()
      this.#text = undefined
    } else if (type === 'synthesize-start') {
      if (this.#text) throw new Refusal(400, 'invalid_event', 'The last text has not had its synthesize-stop')
      await this.#speaking
      this.#start((this.#text = new TextInParts(settings)), data.voice)
    } else if (type === 'synthesize' && !this.#text) {
      // Inside a stream, it repeats the text for servers that cannot stream.
      await this.#speaking
      this.#start(checkText(data.text, settings), data.voice)
    }
  }

  /**
   * @param {string | TextInParts} text
   * @param {unknown} voice
   */
  #start(text, voice) {
    const speaking = this.#service.run(ROUTE, this.#socket, async (work) => {
      /** @type {(...event: Parameters<typeof eventBytes>) => Promise<void>} */
      const send = (...event) => work.send((done) => this.#socket.write(eventBytes(...event), done))
      const plan = await planFor(this.#service, voice)
      const format = { rate: plan.model.info.sampleRate, width: 2, channels: 1 }
      let hasStarted = false
      for await (const { audio } of speak(work, plan, text instanceof TextInParts ? text.readBy(work) : text, {
        format: 'pcm',
      })) {
        if (!hasStarted) await send('audio-start', format)
        hasStarted = true
        if (audio.length > 0) await send('audio-chunk', format, audio)
      }
      await send('audio-stop')
      if (text instanceof TextInParts) await send('synthesize-stopped')
    })
    this.#speaking = speaking.catch((error) => this.#fail(error)).finally(() => (this.#speaking = undefined))
  }

  /**
   * No more is read until it has gone, so a client that does not read cannot make answers pile up.
   * @param {string} type
   * @param {object} data
   */
  #tell(type, data) {
    return new Promise((resolve) => this.#socket.write(eventBytes(type, data), resolve))
  }

  /**
   * The connection ends, without an `audio-stop`, since not every client looks for errors.
   * @param {unknown} error
   */
  #fail(error) {
    const { message, code } = this.#service.refuse(ROUTE, error)
    const socket = this.#socket
    if (!socket.writable || socket.writableLength > 0) return void socket.destroy()
    socket.end(eventBytes('error', { text: message, code }), () => socket.destroy())
  }
}

/**
 * @param {Service} service
 * @returns {Listener}
 */
function createWyomingServer(service) {
  /** @type {Set<net.Socket>} */
  const sockets = new Set()
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    service.connect(socket)
    sockets.add(socket.on('close', () => sockets.delete(socket)))
    void new Session(service, socket).run()
  })
  return { server, endSessions: () => sockets.forEach((socket) => socket.end()) }
}

module.exports = { createWyomingServer }
