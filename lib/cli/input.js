'use strict'
// The text to speak, from the arguments, a file or standard input, in parts as it arrives.

const fs = require('node:fs')
const { stripVTControlCharacters } = require('node:util')
const { usageError } = require('./usage')
const { fileError } = require('./output')

/**
 * @import { Terminal } from './terminal'
 * @typedef {object} Input
 * @property {string | AsyncIterable<string>} text
 * @property {boolean} [typed] Someone is typing it.
 * @property {() => number | undefined} length In characters; for a file, judged by what was read so far.
 */

/**
 * @param {string[]} words
 * @param {{ file?: string, encoding?: string }} options
 * @param {Terminal} terminal
 * @returns {Promise<Input>}
 */
async function openInput(words, { file, encoding }, terminal) {
  if (words.length > 0 && file !== undefined) throw usageError('Give the text or --file, not both')
  if (words.length > 0 && words.join() !== '-') return { text: words.join(' '), length: () => words.join(' ').length }

  const fromFile = file !== undefined && file !== '-'
  const name = fromFile ? file : 'standard input'
  const fail = (/** @type {unknown} */ error) => Promise.reject(fileError('read', name, error))
  const decoder = encoding === undefined ? undefined : decoderFor(encoding)
  const handle = fromFile ? await fs.promises.open(file).catch(fail) : undefined
  const size = (await handle?.stat())?.size
  const typed = !fromFile && process.stdin.isTTY
  const read = { bytes: 0, characters: 0 }

  async function* blocks() {
    if (typed) terminal.note('Type the text. Each line is spoken; Ctrl-D ends.')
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
    const guessed = () => terminal.warn(`${name} is not UTF-8, so it is read as Windows-1252. --encoding names another`)
    for await (const part of withoutColours(decode(blocks(), decoder, guessed))) {
      read.characters += part.length
      // A single line break may be only a wrapped line, but not when someone has pressed Enter.
      yield typed ? part.replaceAll('\n', '\n\n') : part
    }
  }

  return { text: text(), typed, length: () => (size ? (size * read.characters) / read.bytes : undefined) }
}

/** @param {string} encoding */
function decoderFor(encoding) {
  try {
    return new TextDecoder(encoding)
  } catch {
    throw usageError(`There is no encoding '${encoding}'. Some are: utf-8, utf-16le, windows-1252, gbk, shift_jis`)
  }
}

/**
 * ASCII reads alike in every encoding that is told apart here, so the choice waits for the first other character.
 * @param {AsyncIterable<Buffer>} blocks
 * @param {InstanceType<typeof TextDecoder> | undefined} decoder
 * @param {() => void} onGuess
 */
async function* decode(blocks, decoder, onGuess) {
  let held = Buffer.alloc(0)
  const choose = (/** @type {boolean} */ more) => {
    const encoding = encodingOf(held, more)
    if (encoding === 'windows-1252' && held.includes(0))
      throw usageError('The input is not plain text. Save it as UTF-8 text, or name its encoding with --encoding')
    if (encoding === 'windows-1252') onGuess()
    return encoding && new TextDecoder(encoding)
  }
  for await (const block of blocks) {
    held = Buffer.concat([held, block])
    decoder ??= choose(true)
    const undecided = decoder ? -1 : held.findIndex((byte) => byte > 0x7f)
    const ready = held.subarray(0, undecided < 0 ? undefined : undecided)
    held = held.subarray(ready.length)
    yield decoder?.decode(ready, { stream: true }) ?? ready.toString()
  }
  decoder ??= choose(false)
  if (decoder) yield decoder.decode(held, { stream: true }) + decoder.decode()
}

/**
 * @param {Buffer} bytes
 * @param {boolean} more Whether others may follow.
 */
function encodingOf(bytes, more) {
  const mark = bytes.toString('hex', 0, 2)
  if (mark === 'fffe') return 'utf-16le'
  if (mark === 'feff') return 'utf-16be'
  if (bytes.length < 2 && more) return undefined
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, { stream: more })
    return /\P{ASCII}/u.test(text) ? 'utf-8' : undefined
  } catch {
    return 'windows-1252'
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

module.exports = { decode, openInput, withoutColours }
