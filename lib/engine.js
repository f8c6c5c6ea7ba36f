'use strict'

const { addon } = require('./addon')
const { joinChunks } = require('./audio')
const check = require('./checks')
const { abortError, disposedError } = require('./errors')
const { Job, Lane } = require('./job')
const { checkLimit } = require('./limits')
const { checkOptions } = require('./options/check')
const { encodeReference } = require('./options/clip')
const { CLONING, LOADING, PLANNING, speakingWith } = require('./options/declarations')
const { Speech, tokensOf } = require('./speech')
const { Voice } = require('./voice')

/**
 * @import { EngineInfo, LoadOptions, PlanOptions, PreviewPiece, Reference, Signal, SpeechOptions, TextSource } from '../index'
 * @import { NativeEngine, NativeTask } from './native'
 */

const NO_BYTES = new Uint8Array(0)
const FROM_LOAD = Symbol('Engine.load')

/** @param {NativeEngine} native */
async function free(native) {
  await new Job(native.dispose()).run()
}

/**
 * Frees a forgotten engine on the pool. Its native finaliser would do it on the JavaScript thread. Nothing may be
 * thrown: Bare also calls this while it exits, when the addon is gone and an uncaught error crashes it.
 */
const forgotten = new FinalizationRegistry((/** @type {NativeEngine} */ native) => void free(native).catch(() => {}))

/** Ends a stream that its reader dropped half-way, which would otherwise count as a request until its engine goes. */
const dropped = new FinalizationRegistry((/** @type {{ job: Job, requests: Set<Job> }} */ { job, requests }) => {
  requests.delete(job)
  void job.abort(abortError())
})

/** @param {unknown} modelOrOptions */
function asOptions(modelOrOptions) {
  const isModel = typeof modelOrOptions === 'string' || 'protocol' in Object(modelOrOptions)
  return isModel ? { model: modelOrOptions } : modelOrOptions
}

class Engine {
  #native
  #speechOptions
  #lane = new Lane()
  /** @type {Set<Job>} */
  #requests = new Set()
  #preloading
  /** @type {Promise<void> | undefined} */
  #disposal

  /** @param {string | URL | LoadOptions} [modelOrOptions] */
  static async load(modelOrOptions) {
    const { signal, onProgress, ...options } = checkOptions(asOptions(modelOrOptions), LOADING, 'Engine.load')
    const task = addon().load(JSON.stringify(options))
    const job = new Job(task, { signal, onProgress })
    try {
      const info = /** @type {EngineInfo} */ (await job.run())
      return new Engine(FROM_LOAD, addon().takeEngine(task), info)
    } catch (error) {
      // Aborted just as it finished.
      if (job.result) await free(addon().takeEngine(task))
      throw error
    }
  }

  /** @param {string | URL | PlanOptions} [modelOrOptions] */
  static async plan(modelOrOptions) {
    const { signal, onProgress, ...options } = checkOptions(asOptions(modelOrOptions), PLANNING, 'Engine.plan')
    return new Job(addon().plan(JSON.stringify(options)), { signal, onProgress }).run()
  }

  /**
   * @param {symbol} key
   * @param {NativeEngine} native
   * @param {EngineInfo} info With only the model's own options.
   */
  constructor(key, native, info) {
    if (key !== FROM_LOAD) throw new TypeError('Use await Engine.load() to make an engine')
    this.#native = native
    this.#speechOptions = speakingWith(info.options)
    const [voices, languages, options] = [info.voices, info.languages, Object.keys(this.#speechOptions)].map((list) =>
      Object.freeze(list),
    )
    /** @readonly */
    this.info = Object.freeze({ ...info, voices, languages, options })
    this.#preloading = new Job(native.preload(), {}, this.#lane)
    // A request that needs what failed to load tries again, and reports it.
    this.#preloading.run().catch(() => {})
    forgotten.register(this, native, this)
  }

  /**
   * @param {string} text
   * @param {SpeechOptions} [options]
   */
  async synthesize(text, options) {
    if (typeof text !== 'string') throw check.invalid('text', 'a string', text)
    checkLimit('synthesizeCharacters', text.length, 'characters for synthesize. Use stream for longer text')
    const start = Date.now()
    const chunks = []
    for await (const chunk of this.#speak(text, options, false)) chunks.push(chunk)
    const audio = joinChunks(chunks, text, options?.sampleRate ?? this.info.sampleRate)
    audio.timings.total = Date.now() - start
    return audio
  }

  /**
   * @param {TextSource} text
   * @param {SpeechOptions} [options]
   */
  stream(text, options) {
    return this.#speak(text, options, true)
  }

  /**
   * @param {TextSource} text
   * @param {SpeechOptions | undefined} options
   * @param {boolean} streaming Whether anyone is waiting for the first chunk.
   */
  async *#speak(text, options, streaming) {
    const { signal, reference, voice, ...settings } = checkOptions(options, this.#speechOptions, this.info.family)
    const tokens = tokensOf(text)
    const cloned = voice instanceof Voice
    const seed = settings.seed ?? Math.floor(Math.random() * Number.MAX_SAFE_INTEGER)
    const json = JSON.stringify({ ...settings, seed, streaming, voice: cloned ? undefined : voice })
    const [referenceJson, clip] = reference ? encodeReference(reference, this.info.sampleRate) : ['', NO_BYTES]
    const [task, job] = this.#start(
      () => this.#native.speak(json, cloned ? voice.toBytes() : NO_BYTES, referenceJson, clip),
      signal,
    )
    const speech = new Speech(task, job, tokens)
    dropped.register(speech, { job, requests: this.#requests }, speech)
    try {
      yield* speech.chunks()
    } finally {
      dropped.unregister(speech)
      this.#requests.delete(job)
    }
  }

  /**
   * @param {string} text
   * @param {SpeechOptions} [options]
   */
  async preview(text, options) {
    if (typeof text !== 'string') throw check.invalid('text', 'a string', text)
    checkLimit('previewCharacters', text.length, 'characters for preview. Preview the text in parts')
    const { signal, voice, ...settings } = checkOptions(options, this.#speechOptions, this.info.family)
    // A cloned voice changes only the sound.
    const json = JSON.stringify({
      ...settings,
      reference: undefined,
      voice: voice instanceof Voice ? undefined : voice,
    })
    const [task, job] = this.#start(() => this.#native.preview(json), signal)
    task.pushText(text, true)
    /** @type {PreviewPiece[][]} */
    const batches = []
    try {
      for (;;) {
        const { pieces, state } = await job.advance()
        batches.push(pieces)
        if (state === 'done') return batches.flat()
      }
    } finally {
      this.#requests.delete(job)
    }
  }

  /** @param {Reference & { signal?: Signal }} reference */
  async createVoice(reference) {
    const { signal, ...clip } = checkOptions(reference, CLONING, 'createVoice')
    const [task, job] = this.#start(
      () => this.#native.createVoice(...encodeReference(clip, this.info.sampleRate)),
      signal,
    )
    const bytes = new Uint8Array(Number(await this.#finish(job)))
    task.readPayload(bytes)
    return new Voice(bytes)
  }

  cancel() {
    this.#abortRequests(abortError)
  }

  async trim() {
    if (this.#disposal) throw disposedError()
    await new Job(this.#native.trim(), {}, this.#lane).run()
  }

  dispose() {
    return (this.#disposal ??= this.#dispose())
  }

  // Hosts without the symbol, and code that is compiled for them, agree on this name for it.
  [Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')]() {
    return this.dispose()
  }

  async #dispose() {
    forgotten.unregister(this)
    await Promise.all([...this.#abortRequests(disposedError), this.#preloading.abort(disposedError())])
    await free(this.#native)
  }

  /** @param {() => Error} makeError */
  #abortRequests(makeError) {
    const jobs = [...this.#requests]
    this.#requests.clear()
    return jobs.map((job) => job.abort(makeError()))
  }

  /**
   * @param {() => NativeTask} makeTask
   * @param {Signal} [signal]
   * @returns {[NativeTask, Job]}
   */
  #start(makeTask, signal) {
    if (this.#disposal) throw disposedError()
    checkLimit('requests', this.#requests.size + 1, 'unfinished requests on one engine')
    const task = makeTask()
    const job = new Job(task, { signal }, this.#lane)
    this.#requests.add(job)
    return [task, job]
  }

  /** @param {Job} job */
  #finish(job) {
    return job.run().finally(() => this.#requests.delete(job))
  }
}

module.exports = { Engine }
