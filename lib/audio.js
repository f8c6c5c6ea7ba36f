'use strict'

const { writeFile } = require('./files')
const { checkOptions } = require('./options/check')
const { WAV } = require('./options/declarations')
const { encodeWav, wavParts } = require('./wav')

/** @import { Mark, Phoneme, WavOptions, Word } from '../index' */

/** @param {WavOptions} [options] */
const bitDepthOf = (options) => checkOptions(options, WAV, 'A WAV file').bitDepth

class Audio {
  /**
   * @param {object} parts
   * @param {Float32Array} parts.samples
   * @param {number} parts.sampleRate
   * @param {string} [parts.text]
   * @param {Word[]} [parts.words]
   * @param {Phoneme[]} [parts.phonemes]
   * @param {Mark[]} [parts.marks]
   * @param {string[]} [parts.warnings]
   * @param {Record<string, number>} [parts.timings]
   */
  constructor({ samples, sampleRate, text = '', words = [], phonemes = [], marks = [], warnings = [], timings = {} }) {
    this.samples = samples
    this.sampleRate = sampleRate
    this.duration = samples.length / sampleRate
    this.text = text
    this.words = words
    this.phonemes = phonemes
    this.marks = marks
    this.warnings = warnings
    this.timings = timings
  }

  /** @param {WavOptions} [options] */
  toWav(options) {
    return encodeWav(this.samples, this.sampleRate, bitDepthOf(options))
  }

  /**
   * @param {string | URL} path
   * @param {WavOptions} [options]
   */
  async save(path, options) {
    await writeFile(path, wavParts(this.samples, this.sampleRate, bitDepthOf(options)))
  }
}

module.exports = { Audio }
