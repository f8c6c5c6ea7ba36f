'use strict'

const check = require('./checks')
const { encodeWhole, save, wavOf } = require('./encoding')
const { BreezeError } = require('./errors')
const { isIterable } = require('./iteration')
const { checkOptions } = require('./options/check')
const { WAV } = require('./options/declarations')
const { checkSound } = require('./sounds')
const { Cues, SubtitleWriter } = require('./subtitles')

/**
 * @import { AudioFormat, AudioParts, EncodeOptions, WavOptions } from '../index'
 * @typedef {Pick<Audio, 'words' | 'phonemes' | 'marks' | 'captions' | 'warnings' | 'timings'>} Remarks
 */

class Audio {
  /** @param {AudioParts} parts */
  constructor({ samples, sampleRate, text = '', start = 0, from = 0, captions, ...remarks }) {
    this.samples = samples
    this.sampleRate = sampleRate
    this.duration = samples.length / sampleRate
    this.start = start
    this.text = text
    this.from = from
    this.words = remarks.words ?? []
    this.phonemes = remarks.phonemes ?? []
    this.marks = remarks.marks ?? []
    this.captions = captions ?? (text === '' ? [] : [{ text, start }])
    this.warnings = remarks.warnings ?? []
    this.timings = remarks.timings ?? {}
  }

  /** @param {Iterable<AudioParts>} list */
  static concat(list) {
    if (!isIterable(list) || !(Symbol.iterator in Object(list)))
      throw check.invalid('The list for concat', 'an array of Audio', list)
    const parts = Array.from(list, (part) => new Audio({ ...part, ...checkSound(part) }))
    if (parts.length === 0) throw new BreezeError('ERR_INVALID_OPTION', 'concat needs at least one Audio')
    const { sampleRate } = parts[0]
    const other = parts.find((part) => part.sampleRate !== sampleRate)
    if (other) throw check.invalid('The sampleRate of every part', String(sampleRate), other.sampleRate)

    const samples = allocateSamples(parts.reduce((length, part) => length + part.samples.length, 0))
    const whole = new Audio({ samples, sampleRate })
    let length = 0
    for (const part of parts) {
      // A space parts two utterances. The chunks of one have their own.
      if (part.from === 0 && /^\S/.test(part.text) && whole.text.slice(-1).trim() !== '') whole.text += ' '
      addRemarks(whole, part, length / sampleRate - part.start, whole.text.length - part.from)
      whole.text += part.text
      samples.set(part.samples, length)
      length += part.samples.length
    }
    return whole
  }

  /** @param {WavOptions} [options] */
  toWav(options) {
    return wavOf(this, checkOptions(options, WAV, 'A WAV file').bitDepth ?? 16)
  }

  /**
   * @param {AudioFormat} format
   * @param {Omit<EncodeOptions, 'format'>} [options]
   */
  encode(format, options) {
    return encodeWhole(this, format, options)
  }

  /**
   * @param {string | URL} path
   * @param {EncodeOptions} [options]
   */
  save(path, options) {
    return save(this, path, options)
  }

  /** @param {'srt' | 'vtt'} format */
  toSubtitles(format = 'srt') {
    if (format !== 'srt' && format !== 'vtt') throw check.invalid('The format of subtitles', 'srt or vtt', format)
    const [cues, writer] = [new Cues(), new SubtitleWriter(format)]
    return writer.header + writer.write([...cues.add(this), ...cues.finish()], -this.start)
  }
}

/**
 * Gives `whole` all that a part tells about its samples.
 * @param {Remarks} whole
 * @param {Remarks} part
 * @param {number} seconds To add to its times.
 * @param {number} characters To add to its places in the text.
 */
function addRemarks(whole, part, seconds = 0, characters = 0) {
  const later = (/** @type {{ start: number, end: number }} */ { start, end }) => ({
    start: start + seconds,
    end: end + seconds,
  })
  for (const word of part.words)
    whole.words.push({ ...word, ...later(word), from: word.from + characters, to: word.to + characters })
  for (const phoneme of part.phonemes) whole.phonemes.push({ ...phoneme, ...later(phoneme) })
  for (const mark of part.marks) whole.marks.push({ ...mark, time: mark.time + seconds })
  for (const caption of part.captions) whole.captions.push({ ...caption, start: caption.start + seconds })
  for (const warning of part.warnings) if (!whole.warnings.includes(warning)) whole.warnings.push(warning)
  for (const [stage, time] of Object.entries(part.timings)) whole.timings[stage] = (whole.timings[stage] ?? 0) + time
}

/** @param {number} length */
function allocateSamples(length) {
  try {
    return new Float32Array(length)
  } catch (cause) {
    throw new BreezeError('ERR_MEMORY_BUDGET', `There is no memory for ${length} samples at once. Use a stream`, {
      cause,
    })
  }
}

module.exports = { Audio, addRemarks, allocateSamples }
