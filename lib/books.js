'use strict'
// The two ends of making an audiobook, for the command line: reading its chapters, and joining their speech.

const { runTool } = require('./tools')

/**
 * @import { Signal } from '../index'
 * @typedef {object} Book
 * @property {string | null} title
 * @property {string | null} author
 * @property {{ title: string | null, text: string }[]} chapters Each has something to say, and keeps its markup.
 * @property {string[]} warnings
 */

/** @type {(task: object, signal: Signal) => Promise<any>} */
const run = (task, signal) => runTool({ tool: 'book', task }, { signal })

/** @type {(path: string, encoding: string, signal: Signal) => Promise<Book>} */
const readEpub = (path, encoding, signal) => run({ readEpub: { path, encoding } }, signal)

/**
 * HTML, Markdown or plain text, at its headings.
 * @type {(document: string, signal: Signal) => Promise<Book>}
 */
const divideDocument = (document, signal) => run({ divide: { document } }, signal)

/**
 * Writes an M4B file from chapters in AAC files. `epub` gives the cover.
 * @param {{ title: string, author: string | null, chapters: { title: string, file: string }[] }} book
 * @param {{ output: string, epub?: string }} paths
 * @param {Signal} signal
 * @returns {Promise<number[]>} The second at which each chapter starts, and then the length.
 */
const bindBook = (book, paths, signal) => run({ bind: { book, ...paths } }, signal)

module.exports = { bindBook, divideDocument, readEpub }
