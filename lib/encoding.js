'use strict'
// Audio as the bytes of a format: in a stream, in memory or in a file. The addon encodes it, off this thread.

const { addon, unwrap } = require('./addon')
const check = require('./checks')
const { BreezeError, abortError } = require('./errors')
const { DraftFile } = require('./files')
const { checkEncoding } = require('./formats')
const { closingFirst, failingStream } = require('./iteration')
const { startJob } = require('./scheduling/job')
const { watchSignal } = require('./signals')
const { Sounds, bytesOf, checkSound } = require('./sounds')

/**
 * @import { AudioSource, EncodeOptions, Sound } from '../index'
 * @import { NativeEncoder, NativeTask } from './native'
 */

/** Of a stream that ends without a chunk. */
const RATE_OF_NOTHING = 24_000
const NO_SAMPLES = new Float32Array(0)
const WAV_HEADER_BYTES = 44

/** @param {NativeTask} task */
async function bytesFrom(task) {
  const bytes = Buffer.alloc(Number(await startJob(task).outcome()))
  task.readBytes(bytes)
  return bytes
}

/** One run of an encoder, which starts with the first chunk, as that tells the sample rate. */
class Encoding {
  /** @type {Buffer | undefined} At the end, unless it is a stream: what to write over the first bytes. */
  header
  #sounds
  #signal
  #settings

  /**
   * @param {unknown} source
   * @param {Record<string, any>} checked Its options.
   * @param {boolean} isSeekable
   */
  constructor(source, { signal, ...settings }, isSeekable) {
    this.#sounds = new Sounds(source)
    this.#signal = signal
    this.#settings = { ...settings, isSeekable, length: this.#sounds.length }
    // So that settings that cannot work fail before anything is spoken.
    this.#open(RATE_OF_NOTHING).encoder.close()
  }

  close() {
    void this.#sounds.close()
  }

  /** @returns {AsyncGenerator<Buffer, void, undefined>} None is empty. */
  async *parts() {
    const stopWatching = watchSignal(this.#signal, () => this.close())
    /** @type {NativeEncoder | undefined} */
    let encoder
    try {
      let sound = await this.#sounds.next()
      const sourceRate = sound?.sampleRate ?? RATE_OF_NOTHING
      const opened = this.#open(sourceRate)
      encoder = opened.encoder
      for (; !this.#sounds.isClosed; sound = await this.#sounds.next()) {
        if (sound && sound.sampleRate !== sourceRate)
          throw check.invalid('The sampleRate of every chunk', String(sourceRate), sound.sampleRate)
        const bytes = await bytesFrom(encoder.push(bytesOf(sound?.samples ?? NO_SAMPLES), !sound))
        const length = opened.frameBytes ?? bytes.length
        for (let start = 0; start < bytes.length && !this.#sounds.isClosed; start += length)
          yield length === bytes.length ? bytes : Buffer.from(bytes.subarray(start, start + length))
        if (!sound) break
      }
      if (this.#settings.isSeekable) this.header = await bytesFrom(encoder.finalHeader())
      if (this.#signal?.aborted) throw abortError(this.#signal.reason)
    } finally {
      stopWatching()
      encoder?.close()
      this.close()
    }
  }

  /** @param {number} sourceRate */
  #open(sourceRate) {
    const encoder = addon().encoder(JSON.stringify({ ...this.#settings, sourceRate }))
    /** @type {{ frameBytes: number | null }} */
    const { frameBytes } = unwrap(encoder.describe())
    return { encoder, frameBytes }
  }
}

/**
 * @param {AudioSource} source
 * @param {EncodeOptions} [options]
 * @returns {AsyncGenerator<Buffer, void, undefined>}
 */
function encode(source, options) {
  try {
    const encoding = new Encoding(source, checkEncoding(options, 'encode'), false)
    return closingFirst(encoding.parts(), () => encoding.close())
  } catch (error) {
    return failingStream(error)
  }
}

/**
 * @param {Sound} sound
 * @param {unknown} format
 * @param {unknown} options
 */
async function encodeWhole(sound, format, options) {
  const given = { ...check.record(options ?? {}, 'The options of encode'), format: check.text(format, 'format') }
  const encoding = new Encoding(sound, checkEncoding(given, 'encode'), true)
  const parts = []
  for await (const part of encoding.parts()) parts.push(part)
  const file = allocate(parts.reduce((length, part) => length + part.length, 0))
  parts.reduce((position, part) => (file.set(part, position), position + part.length), 0)
  file.set(encoding.header ?? [])
  return file
}

/**
 * Writes the whole file, or leaves what was there.
 * @param {AudioSource} source
 * @param {string | URL} path
 * @param {EncodeOptions} [options]
 */
async function save(source, path, options) {
  const encoding = new Encoding(source, checkEncoding(options, 'save', check.path(path, 'path')), true)
  const draft = new DraftFile(path)
  try {
    // So that a wrong path fails before anything is spoken.
    await draft.append(new Uint8Array(0))
    for await (const part of encoding.parts()) await draft.append(part)
    await draft.publish(encoding.header)
  } finally {
    encoding.close()
    draft.discard()
  }
}

/**
 * On this thread.
 * @param {Sound} sound
 * @param {number} bitDepth
 */
function wavOf(sound, bitDepth) {
  const { samples, sampleRate } = checkSound(sound)
  const file = allocate(WAV_HEADER_BYTES + (samples.length * bitDepth) / 8)
  addon().writeWav(JSON.stringify({ sourceRate: sampleRate, bitDepth, length: samples.length }), bytesOf(samples), file)
  return file
}

/** @param {number} length */
function allocate(length) {
  try {
    return Buffer.alloc(length)
  } catch (cause) {
    throw new BreezeError('ERR_MEMORY_BUDGET', `There is no memory for ${length} bytes at once. Use save`, { cause })
  }
}

module.exports = { encode, encodeWhole, save, wavOf }
