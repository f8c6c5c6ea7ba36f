'use strict'
// SubRip and WebVTT: cues from speech as it comes, and their text.

/**
 * @import { Audio, Caption, Word } from '../index'
 * @typedef {{ text: string, start: number, end: number }} Cue
 * @typedef {{ index: number, start: number, end: number }} Mark Where in a caption a word starts, and when it is said.
 * @typedef {keyof typeof FORMATS} SubtitleFormat
 */

/** Two lines on a screen. */
const CUE_COLUMNS = 84
const WORD_JOINER = '\u2060'
/** Chinese, Japanese and Korean, which take two columns. */
const WIDE = /[\u2e80-\ud7ff\uff01-\uff60]/g
/** A word, or one character of a script that has no spaces, with the punctuation that clings to it. */
const WORDS = /(?:[「『（“]*[\u3040-\u9fff]|[^\s\u3040-\u9fff「『（]{1,40})[、。，！？；：）」』”…]*/gu
const ENDS_SENTENCE = /[.!?…。！？]["'”’»)\]」』）]*\s*$/
const ENDS_CLAUSE = /[,;:—–、，；：]["'”’»)\]」』）]*\s*$|\s-\s+$/

const FORMATS = {
  // SubRip has no escapes. An invisible character keeps players from seeing a tag, an entity or a time line.
  srt: {
    header: '',
    decimal: ',',
    escape: (/** @type {string} */ text) => text.replace(/[<{\\]|&(?=#?\w+;)|--(?=>)/g, `$&${WORD_JOINER}`),
  },
  vtt: {
    header: 'WEBVTT\n\n',
    decimal: '.',
    escape: (/** @type {string} */ text) =>
      text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
  },
}

/** Makes the cues of one utterance, from all of it or chunk by chunk. */
class Cues {
  /** @type {(Caption & { words: Word[] }) | undefined} The last, whose end is not known yet. */
  #open
  #end = 0

  /**
   * @param {Pick<Audio, 'captions' | 'words' | 'start' | 'duration'>} audio
   * @returns {Cue[]} Those that it completes.
   */
  add({ captions, words, start, duration }) {
    const cues = []
    let next = 0
    for (const caption of [...captions, undefined]) {
      while (next < words.length && words[next].start < (caption?.start ?? Infinity)) {
        const word = words[next++]
        this.#open?.words.push(word)
      }
      if (!caption) break
      this.#end = caption.start
      for (const cue of this.finish()) cues.push(cue)
      this.#open = { ...caption, words: [] }
    }
    this.#end = start + duration
    return cues
  }

  /** @returns {Cue[]} Those that are still open. */
  finish() {
    if (!this.#open) return []
    const { start, words } = this.#open
    const text = oneLine(this.#open.text)
    this.#open = undefined
    const timed = spokenMarks(text, words)
    const marks = timed.length > 0 ? timed : evenMarks(text, start, this.#end)
    return marks.length > 0 ? divide(text, marks, 0, text.length).filter((cue) => cue.end > cue.start) : []
  }
}

/** Numbers cues and gives their text. */
class SubtitleWriter {
  #format
  #count = 0

  /** @param {SubtitleFormat} format */
  constructor(format) {
    this.#format = FORMATS[format]
    this.header = this.#format.header
  }

  /**
   * @param {Cue[]} cues
   * @param {number} [delay] Seconds to add to their times.
   */
  write(cues, delay = 0) {
    const { decimal, escape } = this.#format
    const time = (/** @type {number} */ seconds) => timestamp(seconds + delay, decimal)
    return cues
      .map(({ text, start, end }) => `${++this.#count}\n${time(start)} --> ${time(end)}\n${escape(text)}\n\n`)
      .join('')
  }
}

/**
 * Cuts near the middle until each part fits: after a sentence or a clause where there is one, or else between words.
 * @param {string} text
 * @param {Mark[]} marks Those of the part from `from` to `to`.
 * @param {number} from
 * @param {number} to
 * @returns {Cue[]}
 */
function divide(text, marks, from, to) {
  const part = text.slice(from, to).trim()
  if (marks.length < 2 || part.length + (part.match(WIDE)?.length ?? 0) <= CUE_COLUMNS)
    return [{ text: part, start: marks[0].start, end: marks[marks.length - 1].end }]
  const costs = marks.map(({ index }, place) => {
    const before = text.slice(Math.max(index - 6, from), index)
    const penalty = place === 0 ? Infinity : ENDS_SENTENCE.test(before) ? 0 : ENDS_CLAUSE.test(before) ? 0.2 : 1
    return penalty + Math.abs((index - from) / (to - from) - 0.5)
  })
  const best = costs.reduce((least, cost, place) => (cost < costs[least] ? place : least), 0)
  const { index } = marks[best]
  return [...divide(text, marks.slice(0, best), from, index), ...divide(text, marks.slice(best), index, to)]
}

/**
 * @param {string} text
 * @param {Word[]} words
 */
function spokenMarks(text, words) {
  /** @type {Mark[]} */
  const marks = []
  let searched = 0
  for (const { text: written, start, end } of words) {
    // One with markup inside it is not found. It stays with the word before it, as the second part of a word does.
    const [index, last] = [text.indexOf(oneLine(written), searched), marks.at(-1)]
    if (index < 0 && last) last.end = end
    else marks.push({ index: index < 0 ? 0 : withOpeners(text, index), start, end })
    if (index >= 0) searched = index + oneLine(written).length
  }
  return marks
}

/**
 * For a model without durations, the time is shared out by characters.
 * @param {string} text
 * @param {number} start
 * @param {number} end
 */
function evenMarks(text, start, end) {
  const timeAt = (/** @type {number} */ index) => start + ((end - start) * index) / text.length
  const places = Array.from(text.matchAll(WORDS), ({ index }) => index)
  return places.map((index, place) => ({ index, start: timeAt(index), end: timeAt(places[place + 1] ?? text.length) }))
}

/**
 * A quotation mark or a bracket belongs to the word after it.
 * @param {string} text
 * @param {number} index
 */
function withOpeners(text, index) {
  const before = text.slice(Math.max(index - 8, 0), index)
  return index - (/(?<=\s)["'¿¡“‘«([{]+$|[“‘«([{「『（]+$/.exec(before)?.[0].length ?? 0)
}

/**
 * A blank line would end the cue.
 * @param {string} text
 */
function oneLine(text) {
  // eslint-disable-next-line no-control-regex
  return text.replace(/[\s\0-\x1f\x7f-\x9f]+/g, ' ').trim()
}

/**
 * @param {number} seconds
 * @param {string} decimal
 */
function timestamp(seconds, decimal) {
  const milliseconds = Math.max(Math.round(seconds * 1000), 0)
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0')
  return hours + new Date(milliseconds).toISOString().slice(13, 23).replace('.', decimal)
}

module.exports = { Cues, SubtitleWriter }
