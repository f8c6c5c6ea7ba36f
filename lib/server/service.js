'use strict'
// What the protocols share: the limits on requests and connections, the log, and draining.

const { EventEmitter, once } = require('node:events')
const { setImmediate } = require('node:timers/promises')
const { asRefusal, closing, tooMany } = require('./errors')
const { createMetrics } = require('./metrics')
const { Work } = require('./work')

/**
 * @import { Socket } from 'node:net'
 * @import { LogEntry } from '../../server'
 * @import { Directory } from './directory'
 * @import { Engines } from './engines'
 * @import { Refusal } from './errors'
 * @import { Settings } from './settings'
 */

/** Connections past the limit are told so. This many more than that are closed without a word. */
const MOST_TURNED_AWAY = 64

class Service {
  isDraining = false
  metrics = createMetrics()
  #engines
  #hasGivenUp = false
  /** @type {Set<Work>} */
  #works = new Set()
  /** @type {Set<Socket>} */
  #connections = new Set()
  /** @type {Set<Socket>} */
  #turnedAway = new Set()
  /** @type {WeakSet<Refusal>} */
  #logged = new WeakSet()
  #ends = new EventEmitter()

  /**
   * @param {Directory} directory
   * @param {Engines} engines
   * @param {Settings} settings
   */
  constructor(directory, engines, settings) {
    this.directory = directory
    this.#engines = engines
    this.settings = settings
  }

  get state() {
    /** @type {[string, boolean][]} */
    const loaded = this.directory.models.map((model) => [model.id, this.#engines.isLoaded(model)])
    return { requests: this.#works.size, connections: this.#connections.size, loaded }
  }

  /** @param {Socket} socket A new one, of any protocol. */
  connect(socket) {
    if (this.#connections.has(socket) || this.#turnedAway.has(socket)) return
    const group = this.#connections.size < this.settings.maxConnections ? this.#connections : this.#turnedAway
    if (group === this.#turnedAway && group.size >= MOST_TURNED_AWAY) return void socket.destroy()
    group.add(socket)
    // Each of its requests listens for its end, and an error is followed by that.
    socket.setMaxListeners(0).on('error', () => {})
    socket.on('close', () => group.delete(socket))
  }

  /** @param {Socket} socket */
  checkConnection(socket) {
    if (this.#turnedAway.has(socket)) throw tooMany(`${this.settings.maxConnections} connections`)
  }

  /**
   * Does one request, unless there are too many. It rejects only with a {@link Refusal}.
   * @template Result
   * @param {string} route For the log.
   * @param {Socket} socket If it closes, the work is aborted.
   * @param {(work: Work) => Promise<Result>} task
   * @param {{ wasAccepted?: boolean }} [terms] One that was accepted before draining began is still done.
   */
  async run(route, socket, task, { wasAccepted = false } = {}) {
    if (wasAccepted ? this.#hasGivenUp : this.isDraining) throw this.refuse(route, closing())
    if (this.#works.size >= this.settings.maxRequests)
      throw this.refuse(route, tooMany(`${this.settings.maxRequests} requests`))
    const work = new Work(this.#engines, this.settings)
    const leave = () => work.abort()
    const facts = () => {
      const { model, characters, seconds, firstAudio } = work
      return { model: model?.id, characters, seconds, firstAudio }
    }
    this.#works.add(work)
    socket.on('close', leave)
    try {
      if (socket.destroyed) leave()
      const result = await task(work)
      this.#log({ route, outcome: 'ok', ...facts() })
      return result
    } catch (error) {
      throw this.refuse(route, work.signal.aborted ? work.signal.reason : error, facts())
    } finally {
      socket.off('close', leave)
      work.end()
      this.#works.delete(work)
      this.#ends.emit('end')
    }
  }

  /**
   * Logs a failure, once, and gives what to tell the client.
   * @param {string} route
   * @param {unknown} error
   * @param {Partial<LogEntry>} [facts]
   */
  refuse(route, error, facts) {
    const refusal = asRefusal(error)
    if (!this.#logged.has(refusal)) this.#log({ route, outcome: refusal.code, ...facts, detail: refusal.detail })
    this.#logged.add(refusal)
    return refusal
  }

  /** Refuses new work, and gives what is unfinished `timeout` seconds. */
  async drain() {
    this.isDraining = true
    const giveUp = () => {
      this.#hasGivenUp = true
      for (const work of this.#works) work.abort(closing())
    }
    const timer = setTimeout(giveUp, 1000 * this.settings.timeout)
    while (this.#works.size > 0) {
      await once(this.#ends, 'end')
      // Its protocol says how it ended, and may start work that has waited.
      await setImmediate()
    }
    clearTimeout(timer)
    giveUp()
  }

  disconnect() {
    for (const socket of [...this.#connections, ...this.#turnedAway]) socket.destroy()
  }

  /** @param {LogEntry} entry */
  #log(entry) {
    this.metrics.note(entry)
    try {
      this.settings.onLog?.(entry)
    } catch {
      // A log that fails must not take the speech with it.
    }
  }
}

module.exports = { Service }
