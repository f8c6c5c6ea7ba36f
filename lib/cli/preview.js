'use strict'

const { Engine, limits } = require('../..')
const { LOADING, SPEAKING } = require('../options/declarations')
const { pick } = require('./flags')
const format = require('./format')
const { INPUT, gather, openInput } = require('./input')
const { checkTaken } = require('./model')

/**
 * @import { PreviewPiece } from '../../index'
 * @import { Command, Invocation } from './commands'
 */

/** @param {Invocation} invocation */
async function run(invocation) {
  const { options, terminal, watchers } = invocation
  const speech = pick(options, SPEAKING)
  const text = await gather(await openInput(invocation), limits.previewCharacters, watchers.signal)
  const engine = await Engine.load({ ...pick(options, LOADING), ...watchers })
  try {
    terminal.noteLicense(engine.info)
    checkTaken(speech, engine.info)
    return await engine.preview(text, { ...speech, signal: watchers.signal })
  } finally {
    await engine.dispose()
  }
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
