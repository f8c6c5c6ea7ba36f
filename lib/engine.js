'use strict'

const { addon } = require('./addon')
const check = require('./checks')
const { BreezeError, abortError, disposedError } = require('./errors')
const { failingStream } = require('./iteration')
const { checkLimit } = require('./limits')
const { checkOptions } = require('./options/check')
const { encodeReference } = require('./options/clip')
const { CLIP, CLONING, LOADING, PLANNING, SPEAKING, revoicingWith, speakingWith } = require('./options/declarations')
const { Request } = require('./request')
const { Job, startJob } = require('./scheduling/job')
const { Scheduler } = require('./scheduling/scheduler')
const { Source } = require('./source')
const { Progress, streamOf, wholeOf } = require('./speech')
const { Voice } = require('./voice')

/**
 * @import { ConvertVoiceOptions, LoadOptions, PlanOptions, PreviewPiece, Reference, Signal, SpeechOptions, TextSource } from '../index'
 * @import { NativeEngine, NativeInfo, NativeTask } from './native'
 * @import { Host, Terms } from './request'
 * @import { Speech } from './speech'
 */

const NO_BYTES = new Uint8Array(0)
const FROM_LOAD = Symbol('Engine.load')

/** @param {NativeEngine} native */
async function free(native) {
  await startJob(native.dispose()).outcome()
}

/**
 * Frees a forgotten engine on the pool. Its native finaliser would do it on the JavaScript thread. Nothing may be
 * thrown: Bare also calls this while it exits, when the addon is gone and an uncaught error crashes it.
 */
const forgotten = new FinalizationRegistry((/** @type {NativeEngine} */ native) => void free(native).catch(() => {}))

/** @param {unknown} modelOrOptions */
function asOptions(modelOrOptions) {
  const isModel = typeof modelOrOptions === 'string' || 'protocol' in Object(modelOrOptions)
  return isModel ? { model: modelOrOptions } : modelOrOptions
}

class Engine {
  #native
  #speechOptions
  #conversionOptions
  /** @type {Set<Request<any>>} */
  #requests = new Set()
  /** @type {Set<Request<any>>} All but the streams that nobody has read yet. */
  #started = new Set()
  /** @type {Host} Through it, a request keeps its engine from being collected. */
  #host
  #preloading
  /** @type {Promise<void> | undefined} */
  #disposal

  /** @param {string | URL | LoadOptions} [modelOrOptions] */
  static async load(modelOrOptions) {
    const checked = checkOptions(asOptions(modelOrOptions), LOADING, 'Engine.load')
    const { signal, onProgress, phonemizer, ...options } = checked
    const task = addon().load(JSON.stringify({ ...options, phonemizer: phonemizer !== undefined }))
    const job = startJob(task, { signal, onProgress })
    try {
      const info = /** @type {NativeInfo} */ (await job.outcome())
      return new Engine(FROM_LOAD, addon().takeEngine(task), info, phonemizer)
    } catch (error) {
      // Aborted just as it finished.
      if (job.result) await free(addon().takeEngine(task))
      throw error
    }
  }

  /** @param {string | URL | PlanOptions} [modelOrOptions] */
  static async plan(modelOrOptions) {
    const { signal, onProgress, ...options } = checkOptions(asOptions(modelOrOptions), PLANNING, 'Engine.plan')
    return startJob(addon().plan(JSON.stringify(options)), { signal, onProgress }).outcome()
  }

  /**
   * @param {symbol} key
   * @param {NativeEngine} native
   * @param {NativeInfo} loaded
   * @param {LoadOptions['phonemizer']} phonemizer
   */
  constructor(key, native, loaded, phonemizer) {
    if (key !== FROM_LOAD) throw new TypeError('Use await Engine.load() to make an engine')
    const { places, lanes, lanesShareThreads, rotates, conversionOptions, ...info } = loaded
    this.#native = native
    this.#host = {
      scheduler: new Scheduler({ places, lanes, lanesShareThreads, rotates }),
      phonemizer,
      admit: (request) => {
        checkLimit('requests', this.#started.size + 1, 'unfinished requests on one engine')
        this.#started.add(request)
      },
      forget: (request) => [this.#requests, this.#started].forEach((requests) => requests.delete(request)),
    }
    this.#speechOptions = speakingWith(info.options)
    this.#conversionOptions = conversionOptions && revoicingWith(conversionOptions)
    const [voices, languages, options] = [info.voices, info.languages, Object.keys(this.#speechOptions)].map((list) =>
      Object.freeze(list),
    )
    /** @readonly */
    this.info = Object.freeze({ ...info, voices, languages, options })
    // A request that needs what failed to load tries again, and reports it.
    this.#preloading = this.#startChore(native.preload())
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
    const speech = this.#speak(text, options, 'whole')
    const audio = await wholeOf(speech, text).finally(() => speech.request.close())
    audio.timings.total = Date.now() - start
    return audio
  }

  /**
   * @param {TextSource} text
   * @param {SpeechOptions} [options]
   */
  stream(text, options) {
    try {
      return streamOf(this.#speak(text, options, 'stream'))
    } catch (error) {
      return failingStream(error)
    }
  }

  /**
   * The options are copied here and now, so the caller may change them afterwards.
   * @param {TextSource} text
   * @param {SpeechOptions | undefined} options
   * @param {'stream' | 'whole'} kind
   * @returns {Speech}
   */
  #speak(text, options, kind) {
    const { signal, onProgress, pronunciations, flushAfter, ...settings } = this.#check(options)
    const [json, ...voice] = this.#encode({ ...settings, streaming: kind === 'stream' })
    const source = new Source(text)
    const task = this.#live.speak(json, pronunciations ?? '', ...voice)
    const terms = { kind, source, signal, flushAfter: flushAfter === true ? SPEAKING.flushAfter.default : flushAfter }
    const sampleRate = settings.sampleRate ?? this.info.sampleRate
    return { request: this.#request(task, terms), progress: new Progress(source, onProgress), sampleRate }
  }

  /**
   * Checked options as the addon takes them.
   * @param {Record<string, any>} options
   * @returns {[json: string, voice: Uint8Array, reference: string, clip: Uint8Array]}
   */
  #encode({ voice, reference, seed = Math.floor(Math.random() * Number.MAX_SAFE_INTEGER), ...settings }) {
    const cloned = voice instanceof Voice
    const json = JSON.stringify({ ...settings, seed, voice: cloned ? undefined : voice })
    const [referenceJson, clip] = reference ? encodeReference(reference, this.info.sampleRate) : ['', NO_BYTES]
    return [json, cloned ? voice.toBytes() : NO_BYTES, referenceJson, clip]
  }

  /**
   * @param {string} text
   * @param {SpeechOptions} [options]
   */
  async preview(text, options) {
    if (typeof text !== 'string') throw check.invalid('text', 'a string', text)
    checkLimit('previewCharacters', text.length, 'characters for preview. Preview the text in parts')
    const { signal, voice, pronunciations, ...settings } = this.#check(options)
    // A cloned voice changes only the sound.
    const json = JSON.stringify({
      ...settings,
      reference: undefined,
      voice: voice instanceof Voice ? undefined : voice,
    })
    const task = this.#live.preview(json, pronunciations ?? '')
    const request = this.#request(task, { kind: 'chore', source: new Source(text), signal })
    /** @type {PreviewPiece[][]} */
    const batches = []
    try {
      for (let pieces; (pieces = await request.next());) batches.push(pieces)
      return batches.flat()
    } finally {
      await request.close()
    }
  }

  /** @param {Reference & { signal?: Signal }} reference */
  async createVoice(reference) {
    const { signal, ...clip } = checkOptions(reference, CLONING, 'createVoice')
    const task = this.#live.createVoice(...encodeReference(clip, this.info.sampleRate))
    const request = this.#request(task, { kind: 'chore', signal })
    await request.next().finally(() => request.close())
    const bytes = new Uint8Array(Number(request.result))
    task.readBytes(bytes)
    return new Voice(bytes)
  }

  /**
   * @param {Reference} recording
   * @param {ConvertVoiceOptions} [options]
   */
  async convertVoice(recording, options) {
    const [{ family, sampleRate: ownRate }, start] = [this.info, Date.now()]
    if (!this.#conversionOptions)
      throw new BreezeError('ERR_INVALID_OPTION', `${family} cannot convert voices. Chatterbox and Breeze can`)
    const clip = checkOptions(recording, CLIP, 'convertVoice')
    const { signal, onProgress, ...settings } = checkOptions(options, this.#conversionOptions, `${family}'s conversion`)
    const [json, ...voice] = this.#encode(settings)
    const task = this.#live.convertVoice(json, ...encodeReference(clip, ownRate), ...voice)
    const request = this.#request(task, { kind: 'chore', signal, onProgress })
    const speech = { request, sampleRate: settings.sampleRate ?? ownRate }
    const audio = await wholeOf(speech, clip.text ?? '').finally(() => request.close())
    audio.timings.total = Date.now() - start
    return audio
  }

  cancel() {
    this.#abortRequests(abortError)
  }

  async trim() {
    await this.#startChore(this.#live.trim()).outcome()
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
    return [...this.#requests].map((request) => request.abort(makeError()))
  }

  get #live() {
    if (this.#disposal) throw disposedError()
    return this.#native
  }

  /** @param {SpeechOptions | undefined} options */
  #check(options) {
    return checkOptions(options, this.#speechOptions, this.info.family)
  }

  /**
   * @param {NativeTask} task
   * @param {Terms} terms
   * @returns {Request<any>}
   */
  #request(task, terms) {
    const request = new Request(task, this.#host, terms)
    if (!request.isClosed) this.#requests.add(request)
    return request
  }

  /** @param {NativeTask} task */
  #startChore(task) {
    const job = new Job(task)
    job.start(this.#host.scheduler)
    return job
  }
}

module.exports = { Engine }
