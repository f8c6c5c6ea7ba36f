'use strict'
// The text to speak, from the arguments, a file or standard input, in parts as it arrives.

const fs = require('node:fs')
const { stripVTControlCharacters } = require('node:util')
const { readEpub } = require('../books')
const { BreezeError } = require('../errors')
const { textDecoder } = require('../text-decoder')
const { fileError } = require('./output')
const { usageError } = require('./usage')

/**
 * @import { Book } from '../books'
 * @import { Invocation } from './commands'
 * @typedef {object} Input
 * @property {string | Iterable<string> | AsyncIterable<string>} text
 * @property {Book} [book] If it is an EPUB.
 * @property {boolean} [typed] Someone is typing it.
 * @property {() => number | undefined} length In characters; for a file, judged by what was read so far.
 */

const DEFAULT_ENCODING = 'utf-8'

/** @type {import('../options/declarations').Options} */
const INPUT = {
  file: {
    type: 'path',
    help: 'Read the text from this file: plain, Markdown, HTML, SSML or EPUB',
    flag: { short: 'f' },
  },
  encoding: { type: 'name', defaultNote: DEFAULT_ENCODING, help: 'The encoding of text that has no byte-order mark' },
}

/**
 * @param {Invocation} invocation
 * @returns {Promise<Input>}
 */
async function openInput({ operands: words, options: { file, encoding = DEFAULT_ENCODING }, terminal, watchers }) {
  if (words.length > 0 && file !== undefined) throw usageError('Give the text or --file, not both')
  if (words.length > 0 && words.join() !== '-') return { text: words.join(' '), length: () => words.join(' ').length }

  const fromFile = file !== undefined && file !== '-'
  const name = fromFile ? file : 'standard input'
  const fail = (/** @type {unknown} */ error) => Promise.reject(fileError('read', name, error))
  const decode = decoding(encoding, name)
  const handle = fromFile ? await fs.promises.open(file).catch(fail) : undefined
  const status = await handle?.stat()
  if (handle && status?.isFile() && (await isEpub(file, handle).catch(fail))) {
    await handle.close()
    return bookInput(await readEpub(file, encoding, watchers.signal))
  }
  const size = status?.size
  const typed = !fromFile && process.stdin.isTTY
  const read = { bytes: 0, characters: 0 }

  async function* blocks() {
    if (typed) terminal.note('Type the text. Enter ends a sentence, and Ctrl-D the text.')
    try {
      for await (const block of handle?.createReadStream() ?? process.stdin) {
        read.bytes += block.length
        yield block
      }
    } catch (error) {
      await fail(error)
    }
  }

  async function* text() {
    for await (const part of withoutColours(decode(blocks()))) {
      read.characters += part.length
      // A single line break may be only a wrapped line, but not when someone has pressed Enter.
      yield typed ? part.replaceAll('\n', '\n\n') : part
    }
  }

  return { text: text(), typed, length: () => (size ? (size * read.characters) / read.bytes : undefined) }
}

/**
 * @param {string} file
 * @param {fs.promises.FileHandle} handle
 */
async function isEpub(file, handle) {
  const { buffer } = await handle.read({ buffer: Buffer.alloc(64), position: 0 })
  return /\.epub$/i.test(file) || /^PK.{28}mimetypeapplication\/epub/s.test(buffer.toString('latin1'))
}

/**
 * @param {Book} book
 * @returns {Input}
 */
function bookInput(book) {
  const text = book.chapters.map((chapter) => chapter.text)
  const length = text.reduce((sum, part) => sum + part.length, 0)
  return { text, book, length: () => length }
}

/**
 * All of the text at once.
 * @param {Input} input
 * @param {number} limit In characters.
 * @param {AbortSignal} signal A read of standard input may never end.
 * @returns {Promise<string>}
 */
function gather({ text: parts }, limit, signal) {
  const read = async () => {
    let text = ''
    for await (const part of typeof parts === 'string' ? [parts] : parts) {
      text += part
      if (text.length > limit)
        throw new BreezeError('ERR_LIMIT', `The text is over ${limit} characters. Give it in parts`)
    }
    return text
  }
  return new Promise((resolve, reject) => {
    read().then(resolve, reject)
    signal.addEventListener('abort', () => reject(signal.reason))
    signal.throwIfAborted()
  })
}

/**
 * An unknown encoding fails here, before anything is read or loaded.
 * @param {string} encoding For text that has no byte-order mark.
 * @param {string} name Of the input, for messages.
 * @returns {(blocks: AsyncIterable<Uint8Array>) => AsyncGenerator<string>} Decodes one input.
 */
function decoding(encoding, name) {
  const decoder = textDecoder(encoding)
  if (decoder === null)
    throw usageError(`There is no encoding '${encoding}'. Some are: utf-8, utf-16le, windows-1252, gbk, shift_jis`)

  const checked = (/** @type {string | null} */ text) => {
    // Binary files and unmarked UTF-16 are often valid UTF-8, but hold NULs, which text does not.
    if (text !== null && !text.includes('\0')) return text
    // One message for both faults: which is met first depends on where the blocks end.
    throw usageError(
      `${name} is not plain text in ${encoding}, or in the encoding of its byte-order mark. ` +
        'It may be binary, damaged, UTF-16 without a mark, or in another encoding. ' +
        'Save it as UTF-8, or name its encoding with --encoding, such as utf-16le or windows-1252',
    )
  }
  return async function* (blocks) {
    for await (const block of blocks) yield checked(decoder.decode(block, false))
    yield checked(decoder.decode(new Uint8Array(0), true))
  }
}

/**
 * Piped and logged output often keeps its terminal codes, whose digits and letters would be spoken.
 * @param {AsyncIterable<string>} parts
 */
async function* withoutColours(parts) {
  let held = ''
  for await (const part of parts) {
    const text = held + part
    const last = text.lastIndexOf('\x1b')
    held = last >= 0 && /^(\[[\d;?]{0,40})?$/.test(text.slice(last + 1)) ? text.slice(last) : ''
    yield stripVTControlCharacters(text.slice(0, text.length - held.length))
  }
}

module.exports = { INPUT, decoding, gather, openInput, withoutColours }
