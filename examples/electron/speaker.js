'use strict'
// The utility process. It owns the engine, and makes a chunk only when the page asks for one.

const { Engine } = require('breeze-tts')

/**
 * @import { Audio } from 'breeze-tts'
 * @typedef {{ type: 'speak', id: number, text: string, model: string } | { type: 'next' | 'stop' }} Request
 */

/** Any names or paths that `Engine.load` takes. A model is downloaded when it is first picked. */
const MODELS = ['piper', 'piper/en_US-john-medium', 'piper/en_GB-cori-high']

/** @type {Electron.MessagePortMain} */
let page
/** @type {{ model: string, engine: Promise<Engine> } | undefined} */
let loaded
/** @type {{ id: number, stop: AbortController, chunks: AsyncGenerator<Audio, void> } | undefined} */
let speech

/**
 * One model is in memory at a time.
 * @param {string} model
 */
function engineFor(model) {
  if (loaded?.model === model) return loaded.engine
  const freed = loaded?.engine.then((engine) => engine.dispose()).catch(() => {})
  const onProgress = (/** @type {object} */ progress) => page.postMessage({ type: 'progress', ...progress })
  const engine = Promise.resolve(freed).then(() => Engine.load({ model, onProgress }))
  // After a failed download, the next request tries again.
  engine.catch(() => loaded?.engine === engine && (loaded = undefined))
  loaded = { model, engine }
  return engine
}

/**
 * @param {string} text
 * @param {string} model
 * @param {AbortSignal} signal
 */
async function* speak(text, model, signal) {
  if (!MODELS.includes(model)) throw new Error(`There is no voice ${model}`)
  yield* (await engineFor(model)).stream(text, { signal })
}

/** @param {NonNullable<typeof speech>} speech */
async function sendNext({ id, chunks }) {
  try {
    const { value: chunk } = await chunks.next()
    page.postMessage(chunk ? { type: 'chunk', id, ...chunk } : { type: 'end', id })
  } catch (error) {
    page.postMessage({ type: 'error', id, message: /** @type {Error} */ (error).message })
  }
}

/** @param {Request} request */
function handle(request) {
  if (request.type !== 'next') {
    speech?.stop.abort()
    void speech?.chunks.return()
    speech = undefined
  }
  if (request.type === 'speak') {
    const stop = new AbortController()
    speech = { id: request.id, stop, chunks: speak(request.text, request.model, stop.signal) }
  }
  if (speech) void sendNext(speech)
}

process.parentPort.on('message', ({ ports: [port] }) => {
  handle({ type: 'stop' })
  page = port
  page.on('message', ({ data }) => handle(data))
  page.start()
  page.postMessage({ type: 'models', models: MODELS })
})
