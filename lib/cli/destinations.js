'use strict'
// Where a command's speech goes: to a file, a pipe, the speakers, or to the speakers and one of the others.

const fs = require('node:fs')
const path = require('node:path')
const { PassThrough } = require('node:stream')
const { encode, play, save } = require('../..')
const { isSpecial, openOutput } = require('./output')
const { usageError } = require('./usage')

/**
 * @import { EncodeOptions, PlayOptions, Sound } from '../../index'
 * @typedef {AsyncIterable<Sound>} Chunks
 */

/**
 * @param {Chunks} chunks
 * @param {string} output
 * @param {EncodeOptions} encoding
 */
async function write(chunks, output, encoding) {
  if (!isSpecial(output)) return save(chunks, output, encoding)
  const stream = await openOutput(output)
  for await (const bytes of encode(chunks, encoding)) await stream.write(bytes)
  await stream.finish()
}

/**
 * @param {Chunks} chunks
 * @param {{ output?: string, encoding: EncodeOptions, playing?: PlayOptions }} destinations One or both.
 */
async function deliver(chunks, { output, encoding, playing }) {
  if (output === undefined) return play(chunks, playing)
  if (playing === undefined) return write(chunks, output, encoding)

  const copies = new PassThrough({ objectMode: true, highWaterMark: 1 })
  const played = play(copies, playing)
  let [wake, hasStopped] = [() => {}, false]
  copies.on('drain', () => wake())
  played.catch(() => ((hasStopped = true), wake()))
  async function* copied() {
    for await (const chunk of chunks) {
      if (!hasStopped && !copies.write(chunk)) await new Promise((resolve) => (wake = () => resolve(undefined)))
      if (hasStopped) await played
      yield chunk
    }
  }
  try {
    await write(copied(), output, encoding)
  } finally {
    copies.end()
  }
  await played
}

/**
 * An output must not replace an input, or the other output.
 * @param {(string | undefined)[]} names
 */
function checkDistinct(names) {
  const files = names.flatMap((name) => (name === undefined || name === '-' ? [] : name))
  const places = files.map((name) => (fs.existsSync(name) ? fs.realpathSync(name) : path.resolve(name)))
  const repeated = files.find((_, index) => places.indexOf(places[index]) !== index)
  if (repeated !== undefined) throw usageError(`${repeated} is given for two purposes, and would be overwritten`)
}

/** @param {string | undefined} output */
function checkNotTerminal(output) {
  if (output === '-' && process.stdout.isTTY)
    throw usageError('Audio cannot go to a terminal. Give --play or --output FILE, or pipe it to a program')
}

module.exports = { checkDistinct, checkNotTerminal, deliver }
