'use strict'
// A request's chunks as its caller wants them: one by one, or as one whole.

const { Audio, addRemarks, allocateSamples } = require('./audio')
const { closingFirst } = require('./iteration')
const { checkLimit } = require('./limits')
const { bytesOf } = require('./sounds')

/**
 * @import { SpeechOptions } from '../index'
 * @import { Chunk } from './native'
 * @import { Source } from './source'
 * @typedef {import('./request').Request<[length: number, Chunk]>} SpeechRequest
 * @typedef {{ request: SpeechRequest, progress: Progress, sampleRate: number }} Speech
 */

/** Copying this many takes a few milliseconds. */
const SAMPLES_AT_ONCE = 2 ** 20

/**
 * Ends a stream that its reader dropped, which would otherwise count as a request until its engine goes. The request is
 * held weakly, because the stack of its error can lead back to the stream.
 */
const dropped = new FinalizationRegistry(
  (/** @type {WeakRef<SpeechRequest>} */ request) => void request.deref()?.close(),
)

/** How much of a request's text has been spoken. */
class Progress {
  /** The characters whose speech has started. */
  started = 0
  #source
  #onProgress

  /**
   * @param {Source} source
   * @param {SpeechOptions['onProgress']} onProgress
   */
  constructor(source, onProgress) {
    this.#source = source
    this.#onProgress = onProgress
  }

  /** @param {Chunk} chunk Its text shows that all before it has been spoken. */
  pass({ text }) {
    if (text !== '') this.#onProgress?.({ phase: 'speak', loaded: this.started, total: this.#source.characters ?? 0 })
    this.started += text.length
  }

  finish() {
    this.#onProgress?.({ phase: 'speak', loaded: this.#source.received, total: this.#source.received })
  }
}

/**
 * @param {Speech} speech
 * @returns {AsyncGenerator<Audio, void, undefined>}
 */
function streamOf({ request, progress, sampleRate }) {
  let hasLeft = false
  const stream = (async function* () {
    try {
      for (let next, position = 0; (next = await request.next());) {
        const [length, chunk] = next
        // An abort has dropped the samples, and `next` then throws its error.
        if (request.isClosed) continue
        const [samples, start, from] = [new Float32Array(length), position / sampleRate, progress.started]
        request.task.readSamples(bytesOf(samples))
        position += length
        progress.pass(chunk)
        yield new Audio({ ...chunk, samples, start, from, timings: Object.fromEntries(chunk.timings) })
      }
      progress.finish()
    } catch (error) {
      if (!hasLeft) throw error
    } finally {
      await request.close()
    }
  })()
  dropped.register(stream, new WeakRef(request))
  return closingFirst(stream, () => ((hasLeft = true), request.close()))
}

/**
 * The samples stay with the addon until the end, and then move into one array bit by bit.
 * @param {Omit<Speech, 'progress'> & { progress?: Progress }} speech
 * @param {string} text
 */
async function wholeOf({ request, progress, sampleRate }, text) {
  const remarks = { words: [], phonemes: [], marks: [], captions: [], warnings: [], timings: {} }
  let length = 0
  for (let next; (next = await request.next());) {
    const [added, chunk] = next
    checkLimit('synthesizeSamples', (length += added), 'samples for synthesize. Use stream for longer speech')
    addRemarks(remarks, { ...chunk, timings: Object.fromEntries(chunk.timings) })
    progress?.pass(chunk)
  }
  const samples = allocateSamples(length)
  for (let start = 0; start < length; start += SAMPLES_AT_ONCE) {
    if (start > 0) await new Promise((resolve) => setTimeout(resolve, 0))
    if (request.isClosed) await request.next()
    request.task.readSamples(bytesOf(samples.subarray(start, start + SAMPLES_AT_ONCE)))
  }
  progress?.finish()
  return new Audio({ samples, sampleRate, text, ...remarks })
}

module.exports = { Progress, streamOf, wholeOf }
