'use strict'
// All that is said on standard error: a progress line that redraws on a terminal, and plain lines anywhere else.

const path = require('node:path')
const format = require('./format')

/** @import { ModelInfo, Progress } from '../../index' */

const VERBS = { download: 'Downloading', convert: 'Converting', quantize: 'Quantizing' }
const REDRAW_MILLISECONDS = 100
const LOG_MILLISECONDS = 2000
const BAR_COLUMNS = 16
const ERASE_LINE = '\r\x1b[K'

/**
 * Names and warnings quote files and users' text, which must not steer the terminal.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/(?!\n)\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`)
}

class Terminal {
  #stream
  #quiet
  #redraws
  #showsLine = false
  #shownAt = -Infinity
  #downloaded = false
  /** The files under way, and those that are done. @type {Map<string, 'running' | 'done'>} */
  #steps = new Map()

  /**
   * @param {NodeJS.WriteStream} stream
   * @param {{ quiet?: boolean }} [options]
   */
  constructor(stream, { quiet = false } = {}) {
    this.#stream = stream
    this.#quiet = quiet
    this.#redraws = stream.isTTY && process.env.TERM !== 'dumb'
  }

  /** @param {Progress} progress */
  onProgress = ({ phase, file, loaded, total }) => {
    this.#downloaded ||= phase === 'download'
    const step = `${phase} ${file}`
    const state = this.#steps.get(step)
    const done = total > 0 && loaded >= total
    if (this.#quiet || (done && state === 'done')) return
    this.#steps.set(step, done ? 'done' : 'running')
    if (!done && state && !this.#isDue()) return

    const share = total > 0 ? Math.min(loaded / total, 1) : undefined
    const figures = format.bytes(loaded) + (total > 0 ? ` of ${format.bytes(total)}` : '')
    this.#show(VERBS[phase], share, `${figures}  ${path.basename(file)}`)
    if (done && this.#showsLine) this.#stream.write('\n')
    if (done) this.#showsLine = false
  }

  /**
   * Passing news, for a terminal only.
   * @param {string} verb
   * @param {number | undefined} share From 0 to 1, if it is known.
   * @param {string} details
   */
  status(verb, share, details) {
    if (this.#redraws && !this.#quiet && this.#isDue()) this.#show(verb, share, details)
  }

  /**
   * The same where there is no terminal, for what is worth a line in a log.
   * @type {Terminal['status']}
   */
  log(verb, share, details) {
    if (!this.#redraws && !this.#quiet) this.#show(verb, share, details)
  }

  /** @param {string} text */
  note(text) {
    this.clear()
    this.#stream.write(`${printable(text)}\n`)
  }

  /** @param {string} text */
  warn(text) {
    this.note(`Warning: ${text}`)
  }

  /**
   * Whoever has just downloaded weights is told their terms, even with `--quiet`.
   * @param {ModelInfo[]} models
   */
  noteLicense(...models) {
    for (const { family, license } of this.#downloaded ? models : [])
      this.note(`Licence of ${models.length > 1 ? family : 'this model'}: ${license}`)
    this.#downloaded = false
  }

  clear() {
    if (this.#showsLine) this.#stream.write(ERASE_LINE)
    this.#showsLine = false
  }

  #isDue() {
    return performance.now() - this.#shownAt >= (this.#redraws ? REDRAW_MILLISECONDS : LOG_MILLISECONDS)
  }

  /** @type {Terminal['status']} */
  #show(verb, share, details) {
    this.#shownAt = performance.now()
    const percent = share === undefined ? '' : `${Math.floor(share * 100)}%`.padStart(4)
    if (!this.#redraws) return this.note([verb, percent, details].filter(Boolean).join(' '))

    // A line that wraps cannot be erased.
    const columns = (this.#stream.columns || 80) - 1
    const filled = Math.floor((share ?? 0) * BAR_COLUMNS)
    const bar = share === undefined || columns < 70 ? '' : '█'.repeat(filled).padEnd(BAR_COLUMNS, '░')
    const line = [bar ? verb.padEnd(VERBS.download.length) : verb, bar, percent, details].filter(Boolean).join(' ')
    this.#stream.write(ERASE_LINE + fit(printable(line).replaceAll('\n', ' '), columns))
    this.#showsLine = true
  }
}

/**
 * @param {string} text
 * @param {number} columns
 */
function fit(text, columns) {
  let used = 0
  const letters = [...text]
  // From the CJK radicals on, nearly all letters are two columns wide.
  const over = letters.findIndex((letter) => (used += letter >= '\u2e80' ? 2 : 1) > columns)
  return over < 0 ? text : `${letters.slice(0, Math.max(over - 1, 0)).join('')}…`
}

module.exports = { Terminal, printable }
