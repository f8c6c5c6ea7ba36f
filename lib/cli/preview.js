'use strict'

const { Engine, limits } = require('../..')
const { BreezeError } = require('../errors')
const { LOADING, SPEAKING } = require('../options/declarations')
const { pick } = require('./flags')
const format = require('./format')
const { INPUT, openInput } = require('./input')
const { checkTaken } = require('./model')

/**
 * @import { PreviewPiece } from '../../index'
 * @import { Command, Invocation } from './commands'
 */

/** @param {Invocation} invocation */
async function run({ operands, options, terminal, watchers }) {
  const speech = pick(options, SPEAKING)
  const input = await openInput(operands, options, terminal)
  const text = await untilAborted(gather(input.text), watchers.signal)
  const engine = await Engine.load({ ...pick(options, LOADING), ...watchers })
  try {
    terminal.noteLicense(engine.info)
    checkTaken(speech, engine.info)
    return await engine.preview(text, { ...speech, signal: watchers.signal })
  } finally {
    await engine.dispose()
  }
}

/** @param {string | AsyncIterable<string>} parts */
async function gather(parts) {
  if (typeof parts === 'string') return parts
  let text = ''
  for await (const part of parts) {
    text += part
    if (text.length > limits.previewCharacters)
      throw new BreezeError('ERR_LIMIT', `preview takes ${limits.previewCharacters} characters. Give the text in parts`)
  }
  return text
}

/**
 * A read of standard input may never end.
 * @template T
 * @param {Promise<T>} work
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
function untilAborted(work, signal) {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject)
    signal.addEventListener('abort', () => reject(signal.reason))
    signal.throwIfAborted()
  })
}

/** @param {string} text */
function oneLine(text) {
  return text.replace(/\s+/g, ' ').trim()
}

/**
 * @param {PreviewPiece} piece
 * @param {boolean} showsWords
 */
function describePiece({ text, spoken, phonemes, letters, pause, words, warnings }, showsWords) {
  const facts = [
    ['Text', text],
    ['Spoken', spoken || '(nothing)'],
    ['Phonemes', phonemes],
    ['Letters', letters === spoken ? '' : letters],
    ['Pause', pause ? `${pause} s` : ''],
    ...warnings.map((warning) => ['Warning', warning]),
  ]
  const lines = facts.filter(([, value]) => value).map(([name, value]) => name.padEnd(10) + oneLine(value))
  if (showsWords && words.length > 0) {
    const rows = words.map((word) => [word.text, word.spoken, word.phonemes].map(oneLine))
    lines.push(format.table(rows).replace(/^/gm, ' '.repeat(10)))
  }
  return lines.join('\n')
}

/** @type {Command<PreviewPiece[]>} */
module.exports = {
  summary: 'Show how a text would be read, without speaking it',
  operands: ['[TEXT...]'],
  options: {
    ...INPUT,
    words: { type: 'boolean', help: 'Also list each word: as written, as spoken, and its phonemes' },
    ...LOADING,
    ...SPEAKING,
  },
  examples: ['"Dr. Lee lives on Elm Dr."', '--words --file notes.md', '--json --model kokoro "Ask Siobhan."'],
  run,
  describe: (pieces, { words }) => pieces.map((piece) => describePiece(piece, words)).join('\n\n'),
}
