'use strict'
// A request's chunks as its caller wants them: one by one, or as one whole.

const { Audio } = require('./audio')
const { BreezeError } = require('./errors')
const { checkLimit } = require('./limits')

/**
 * @import { Chunk, NativeTask } from './native'
 * @typedef {import('./request').Request<[length: number, Chunk]>} SpeechRequest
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

/**
 * @param {NativeTask} task
 * @param {Float32Array} zeros
 */
function readSamples(task, zeros) {
  task.readSamples(new Uint8Array(zeros.buffer, zeros.byteOffset, zeros.byteLength))
  return zeros
}

/**
 * @param {SpeechRequest} request
 * @returns {AsyncGenerator<Audio, void, undefined>}
 */
function streamOf(request) {
  let hasLeft = false
  const stream = (async function* () {
    try {
      for (let next; (next = await request.next());) {
        const [length, chunk] = next
        // An abort has dropped the samples, and `next` then throws its error.
        if (request.isClosed) continue
        const samples = readSamples(request.task, new Float32Array(length))
        yield new Audio({ ...chunk, samples, timings: Object.fromEntries(chunk.timings) })
      }
    } catch (error) {
      if (!hasLeft) throw error
    } finally {
      await request.close()
    }
  })()
  // A generator's own `return` and `throw` wait behind a pending `next`, which may be waiting for text that never comes.
  for (const name of /** @type {const} */ (['return', 'throw'])) {
    const method = stream[name]
    const leave = async (/** @type {any} */ value) => {
      hasLeft = true
      const closed = request.close()
      return method.call(stream, value).finally(() => closed)
    }
    Object.defineProperty(stream, name, { value: leave, writable: true, configurable: true })
  }
  dropped.register(stream, new WeakRef(request))
  return stream
}

/**
 * The samples stay with the addon until the end, and then move into one array bit by bit.
 * @param {SpeechRequest} request
 * @param {{ text: string, sampleRate: number }} whole
 */
async function wholeOf(request, { text, sampleRate }) {
  /** @type {Pick<Chunk, 'words' | 'phonemes' | 'marks'>} */
  const { words, phonemes, marks } = { words: [], phonemes: [], marks: [] }
  /** @type {Set<string>} */
  const warnings = new Set()
  /** @type {Record<string, number>} */
  const timings = {}
  let length = 0
  for (let next; (next = await request.next());) {
    const [added, chunk] = next
    checkLimit('synthesizeSamples', (length += added), 'samples for synthesize. Use stream for longer speech')
    words.push(...chunk.words)
    phonemes.push(...chunk.phonemes)
    marks.push(...chunk.marks)
    for (const warning of chunk.warnings) warnings.add(warning)
    for (const [stage, time] of chunk.timings) timings[stage] = (timings[stage] ?? 0) + time
  }
  const samples = allocate(length)
  for (let start = 0; start < length; start += SAMPLES_AT_ONCE) {
    if (start > 0) await new Promise((resolve) => setTimeout(resolve, 0))
    if (request.isClosed) await request.next()
    readSamples(request.task, samples.subarray(start, start + SAMPLES_AT_ONCE))
  }
  return new Audio({ samples, sampleRate, text, words, phonemes, marks, warnings: [...warnings], timings })
}

/** @param {number} length */
function allocate(length) {
  try {
    return new Float32Array(length)
  } catch (cause) {
    throw new BreezeError('ERR_MEMORY_BUDGET', `There is no memory for ${length} samples at once. Use stream`, {
      cause,
    })
  }
}

module.exports = { streamOf, wholeOf }
