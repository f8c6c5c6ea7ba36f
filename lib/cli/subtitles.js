'use strict'
// SubRip and WebVTT cues, made as the chunks come.

const path = require('node:path')
const { usageError } = require('./usage')

/**
 * @import { Audio, Word } from '../../index'
 * @typedef {{ text: string, start: number, end: number }} Cue
 * @typedef {Cue & { words: Word[], from: number }} Passage A chunk's text, and the time until the next text starts.
 * @typedef {{ index: number, start: number, end: number }} Mark Where in a passage a word starts, and when it is said.
 */

/** Two lines on a screen. */
const CUE_CHARACTERS = 84
const WORD_JOINER = '\u2060'

/** @type {Record<string, { header: string, decimal: string, escape: (text: string) => string }>} */
const FORMATS = {
  // SubRip has no escapes. An invisible character keeps players from seeing a tag, an entity or a time line.
  '.srt': {
    header: '',
    decimal: ',',
    escape: (text) => text.replace(/[<{\\]|&(?=#?\w+;)|--(?=>)/g, `$&${WORD_JOINER}`),
  },
  '.vtt': {
    header: 'WEBVTT\n\n',
    decimal: '.',
    escape: (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
  },
}

class Subtitles {
  #format
  #count = 0
  /** @type {Passage} */
  #passage = { text: '', words: [], from: 0, start: 0, end: 0 }

  /** @param {string} file Its extension picks the format. */
  constructor(file) {
    this.#format = FORMATS[path.extname(file).toLowerCase()]
    if (!this.#format) throw usageError(`--subtitles takes a file whose name ends in .srt or .vtt, not '${file}'`)
    this.header = this.#format.header
  }

  /**
   * @param {Audio} chunk
   * @returns {string} The cues that it completes.
   */
  add({ text, words, duration }) {
    const completed = text ? this.flush() : ''
    this.#passage.text += text
    this.#passage.words.push(...words)
    this.#passage.end += duration
    return completed
  }

  /** @returns {string} The cues that are still open. */
  flush() {
    const passage = this.#passage
    this.#passage = {
      text: '',
      words: [],
      from: passage.from + passage.text.length,
      start: passage.end,
      end: passage.end,
    }
    const { decimal, escape } = this.#format
    const time = (/** @type {number} */ seconds) => timestamp(seconds, decimal)
    return cuesOf(passage)
      .map(({ text, start, end }) => `${++this.#count}\n${time(start)} --> ${time(end)}\n${escape(text)}\n\n`)
      .join('')
  }
}

/**
 * Cuts a passage at words, into cues of about equal length.
 * @param {Passage} passage
 * @returns {Cue[]}
 */
function cuesOf(passage) {
  const { text } = passage
  const marks = passage.words.length > 0 ? spokenMarks(passage) : evenMarks(passage)
  const target = text.length / Math.ceil(text.trim().length / CUE_CHARACTERS)
  /** @type {Mark[]} */
  const spans = []
  for (const mark of marks) {
    const last = spans.at(-1)
    if (last && mark.index < target * spans.length) last.end = mark.end
    else spans.push({ ...mark, index: last ? mark.index : 0 })
  }
  return spans
    .map(({ index, start, end }, place) => ({ text: oneLine(text.slice(index, spans[place + 1]?.index)), start, end }))
    .filter((cue) => cue.text !== '' && cue.end > cue.start)
}

/** @param {Passage} passage */
function spokenMarks({ text, words, from }) {
  return words.map((word) => ({ index: withOpeners(text, word.from - from), start: word.start, end: word.end }))
}

/**
 * For a model without durations, the time is shared out by characters.
 * @param {Passage} passage
 */
function evenMarks({ text, start, end }) {
  const timeAt = (/** @type {number} */ index) => start + ((end - start) * index) / text.length
  const segments = new Intl.Segmenter('und', { granularity: 'word' }).segment(blankPauses(text))
  const places = Array.from(segments).flatMap(({ index, isWordLike }) => (isWordLike ? withOpeners(text, index) : []))
  return places.map((index, place) => ({
    index,
    start: timeAt(place && index),
    end: timeAt(places[place + 1] ?? text.length),
  }))
}

/**
 * A quotation mark or a bracket belongs to the word after it.
 * @param {string} text
 * @param {number} index
 */
function withOpeners(text, index) {
  const before = text.slice(Math.max(index - 8, 0), index)
  return index - (/(?<=\s)[\p{P}\p{S}]+$|[\p{Ps}\p{Pi}]+$/u.exec(before)?.[0].length ?? 0)
}

/** @param {string} text */
function blankPauses(text) {
  return text.replace(/<break\b[^<>]*>/gi, (tag) => ' '.repeat(tag.length))
}

/**
 * A blank line would end the cue.
 * @param {string} text
 */
function oneLine(text) {
  return blankPauses(text)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
}

/**
 * @param {number} seconds
 * @param {string} decimal
 */
function timestamp(seconds, decimal) {
  const milliseconds = Math.round(seconds * 1000)
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0')
  return hours + new Date(milliseconds).toISOString().slice(13, 23).replace('.', decimal)
}

module.exports = { Subtitles }
