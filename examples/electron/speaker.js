'use strict'
// The utility process. It owns the engine, and makes a chunk only when the page asks for one.

const { Engine, save } = require('breeze-tts')

/**
 * @import { Audio, SpeechOptions } from 'breeze-tts'
 * @typedef {{ id: number, text: string, voice: string, speed: number }} Order
 * @typedef {Order & { type: 'speak' | 'save' } | { type: 'next' | 'stop' }} Request
 */

/**
 * By the names that the page shows. A model is downloaded when it is first picked.
 * @type {Map<string, { model: string, voice?: string }>}
 */
const VOICES = new Map([
  ['Linda (American)', { model: 'piper' }],
  ['John (American)', { model: 'piper/en_US-john-medium' }],
  ['Cori (British)', { model: 'piper/en_GB-cori-high' }],
  ['Bella (American)', { model: 'kokoro', voice: 'af_bella' }],
  ['Michael (American)', { model: 'kokoro', voice: 'am_michael' }],
  ['Emma (British)', { model: 'kokoro', voice: 'bf_emma' }],
  ['George (British)', { model: 'kokoro', voice: 'bm_george' }],
])

/** @type {Electron.MessagePortMain} */
let page
/** @type {{ model: string, engine: Promise<Engine> } | undefined} */
let loaded
/** @type {{ id: number, stop: AbortController, chunks?: AsyncGenerator<Audio, void> } | undefined} */
let speech
/** @type {(filePath: string) => void} Empty if the user cancelled. */
let receivePath = () => {}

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
 * @param {Order} order
 * @param {SpeechOptions} options
 */
async function* speak({ text, voice: name, speed }, options) {
  const chosen = VOICES.get(name)
  if (!chosen) throw new Error(`There is no voice ${name}`)
  yield* (await engineFor(chosen.model)).stream(text, { ...options, voice: chosen.voice, speed })
}

/**
 * @param {Order} order
 * @param {AbortSignal} signal
 */
async function saveSpeech(order, signal) {
  process.parentPort.postMessage('Where to save?')
  const filePath = await new Promise((resolve) => (receivePath = resolve))
  /** @type {SpeechOptions['onProgress']} */
  const onProgress = (progress) => page.postMessage({ type: 'progress', ...progress })
  if (filePath) await save(speak(order, { signal, onProgress }), filePath, { signal })
  return { type: 'saved', filePath }
}

/**
 * @param {number} id
 * @param {Promise<object>} answer
 */
async function send(id, answer) {
  page.postMessage({ id, ...(await answer.catch(({ message }) => ({ type: 'error', message }))) })
}

/** @param {Request} request */
function handle(request) {
  if (request.type !== 'next') {
    speech?.stop.abort()
    void speech?.chunks?.return()
    speech = undefined
  }
  if (request.type === 'speak' || request.type === 'save') {
    const stop = new AbortController()
    speech = { id: request.id, stop }
    if (request.type === 'save') void send(request.id, saveSpeech(request, stop.signal))
    else speech.chunks = speak(request, { signal: stop.signal })
  }
  const next = speech?.chunks
    ?.next()
    .then(({ value: chunk }) => (chunk ? { type: 'chunk', ...chunk } : { type: 'end' }))
  if (speech && next) void send(speech.id, next)
}

process.parentPort.on('message', ({ data, ports: [port] }) => {
  if (!port) return receivePath(data.filePath)
  handle({ type: 'stop' })
  page = port
  page.on('message', ({ data }) => handle(data))
  page.start()
  page.postMessage({ type: 'voices', voices: [...VOICES.keys()] })
})
