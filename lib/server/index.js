'use strict'
// `breeze-tts/server`: starts the listeners, and stops them.

const { once } = require('node:events')
const { isIPv6 } = require('node:net')
const { BreezeError } = require('../..')
const { Directory } = require('./directory')
const { Engines } = require('./engines')
const { createHttpServer } = require('./http/listener')
const { VoiceLibrary } = require('./library')
const { prepareModels } = require('./models')
const { Service } = require('./service')
const { settingsOf } = require('./settings')
const { createWyomingServer } = require('./wyoming/listener')

/**
 * @import { AddressInfo, Server } from 'node:net'
 * @import { ServeOptions, SpeechServer } from '../../server'
 * @typedef {{ server: Server, endSessions: () => void }} Listener
 */

/** Milliseconds for the last words to reach clients, once all work has ended. */
const FAREWELL = 500

/**
 * @param {Server} server
 * @param {string} host
 * @param {number} port
 * @returns {Promise<string>} Where this machine reaches it, as `host:port`.
 */
async function listen(server, host, port) {
  try {
    await once(server.listen(port, host), 'listening')
  } catch (cause) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause)
    const reason = code === 'EADDRINUSE' ? 'another program does. Choose another port' : message
    throw new BreezeError('ERR_IO', `Cannot listen on port ${port} of ${host}: ${reason}`, { cause })
  }
  // Such as having no descriptor left for a connection, which passes.
  server.on('error', () => {})
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host
  return `${isIPv6(reachable) ? `[${reachable}]` : reachable}:${/** @type {AddressInfo} */ (server.address()).port}`
}

/**
 * @param {Directory} directory
 * @param {Map<string, string>} aliases
 */
async function checkAliases(directory, aliases) {
  for (const [name, voice] of aliases)
    await directory.speaker(directory.models, voice).catch(({ message }) => {
      throw new BreezeError('ERR_INVALID_OPTION', `The alias ${name} leads to ${voice}. ${message}`)
    })
}

/**
 * @param {ServeOptions} [options]
 * @returns {Promise<SpeechServer>}
 */
async function serve(options) {
  const settings = settingsOf(options)
  const { host, port, wyoming, aliases, loading } = settings
  const library = new VoiceLibrary(settings.voices)
  await library.prepare()
  const { models, budget } = await prepareModels(settings)
  const [directory, engines] = [new Directory(models, library, aliases), new Engines(budget, settings)]
  await checkAliases(directory, aliases)
  const service = new Service(directory, engines, settings)
  const listeners = [await createHttpServer(service), ...(wyoming === undefined ? [] : [createWyomingServer(service)])]

  async function shutDown() {
    const closed = listeners.map(({ server }) => new Promise((resolve) => server.close(resolve)))
    await service.drain()
    for (const { endSessions } of listeners) endSessions()
    const timer = setTimeout(() => service.disconnect(), FAREWELL)
    await Promise.all([...closed, engines.close()])
    clearTimeout(timer)
  }
  /** @type {Promise<void> | undefined} */
  let shutdown
  const close = () => (shutdown ??= shutDown())

  try {
    const signal = /** @type {AbortSignal} */ (loading.signal ?? new AbortController().signal)
    const { engine, release } = await engines.borrow(models[0], signal)
    // This loads the dictionaries. If it fails, so will a request, which says why.
    await engine.preview('Ready.').then(release, release)
    const url = `http://${await listen(listeners[0].server, host, port)}`
    const wyomingUrl = wyoming === undefined ? undefined : `tcp://${await listen(listeners[1].server, host, wyoming)}`
    const served = models.map(({ id, info }) => ({ id, info }))
    return { url, wyomingUrl, models: served, close, [Symbol.asyncDispose]: close }
  } catch (error) {
    await close()
    throw error
  }
}

module.exports = { serve }
