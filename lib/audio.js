'use strict'

const { writeFile } = require('./files')
const { checkOptions } = require('./options/check')
const { WAV } = require('./options/declarations')
const { encodeWav } = require('./wav')

/** @import { WavOptions, Word } from '../index' */

class Audio {
  /**
   * @param {object} parts
   * @param {Float32Array} parts.samples
   * @param {number} parts.sampleRate
   * @param {string} [parts.text]
   * @param {Word[]} [parts.words]
   * @param {string[]} [parts.warnings]
   * @param {Record<string, number>} [parts.timings]
   */
  constructor({ samples, sampleRate, text = '', words = [], warnings = [], timings = {} }) {
    this.samples = samples
    this.sampleRate = sampleRate
    this.duration = samples.length / sampleRate
    this.text = text
    this.words = words
    this.warnings = warnings
    this.timings = timings
  }

  /** @param {WavOptions} [options] */
  toWav(options) {
    return encodeWav(this.samples, this.sampleRate, checkOptions(options, WAV, 'A WAV file').bitDepth)
  }

  /**
   * @param {string | URL} path
   * @param {WavOptions} [options]
   */
  async save(path, options) {
    await writeFile(path, this.toWav(options))
  }
}

/**
 * @param {Audio[]} chunks
 * @param {string} text
 * @param {number} sampleRate
 */
function joinChunks(chunks, text, sampleRate) {
  const samples = new Float32Array(chunks.reduce((length, chunk) => length + chunk.samples.length, 0))
  /** @type {Record<string, number>} */
  const timings = {}
  let offset = 0
  for (const chunk of chunks) {
    samples.set(chunk.samples, offset)
    offset += chunk.samples.length
    for (const [stage, time] of Object.entries(chunk.timings)) timings[stage] = (timings[stage] ?? 0) + time
  }
  const warnings = [...new Set(chunks.flatMap((chunk) => chunk.warnings))]
  return new Audio({ samples, sampleRate, text, words: chunks.flatMap((chunk) => chunk.words), warnings, timings })
}

module.exports = { Audio, joinChunks }
