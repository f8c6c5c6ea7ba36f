'use strict'
// How well other languages are told and transcribed, on the sentences that Piper recorded phonemes for.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { Engine } = require('../../index')
const { linesOf } = require('./measures')
const { alterVoice } = require('./piper-voice')

/** @import { Score } from './measures' */

/** Where a set's name is not eSpeak NG's for the language. @type {Record<string, string>} */
const VOICES = { 'zh-cn': 'cmn', fr: 'fr-fr' }
const READ_AS_LETTERS = ['uk']

/**
 * Each set's name, and its sentences.
 * @param {string} sets
 * @returns {[string, { text: string, phonemes: string[] }[]][]}
 */
function recorded(sets) {
  const folder = path.join(sets, 'piper-phonemes')
  const names = fs.readdirSync(folder).flatMap((file) => /^test_(.*)\.jsonl$/.exec(file)?.[1] ?? [])
  return names.map((name) => [name, linesOf(path.join(folder, `test_${name}.jsonl`)).map((line) => JSON.parse(line))])
}

/**
 * Only the later of the sets have a space after a clause's mark, so it does not count.
 * @param {string[]} parts
 */
const comparable = (parts) => [...parts.join('').replace(/(?<=[,;:.!?]) /g, '')]

/** @type {(from: string[], to: string[]) => number} */
function editDistance(from, to) {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index)
  for (const [place, symbol] of from.entries()) {
    const next = [place + 1]
    to.forEach((other, index) =>
      next.push(Math.min(row[index] + Number(symbol !== other), row[index + 1] + 1, next[index] + 1)),
    )
    row = next
  }
  return row[to.length]
}

/**
 * For each language but English, the share of Piper's symbols that ours differ by.
 * @param {string} checkpoint The folder of any Piper voice.
 * @param {string} sets
 */
async function phonemeErrors(checkpoint, sets) {
  const cacheDir = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-sets-'))
  const shares = []
  try {
    for (const [name, sentences] of recorded(sets).filter(([name]) => !name.startsWith('en'))) {
      const kind = READ_AS_LETTERS.includes(name) ? 'text' : 'espeak'
      const settings = { espeak: { voice: VOICES[name] ?? name }, language: { code: name }, phoneme_type: kind }
      const model = alterVoice(checkpoint, path.join(cacheDir, name), () => settings)
      const engine = await Engine.load({ model, cacheDir, device: 'cpu', threads: 1 })
      let [errors, total] = [0, 0]
      for (const { text, phonemes } of sentences) {
        const ours = (await engine.preview(text)).map((piece) => piece.phonemes + piece.letters)
        const expected = comparable(phonemes)
        errors += editDistance(comparable(ours), expected)
        total += expected.length
      }
      await engine.dispose()
      shares.push({ name, share: errors / total })
    }
  } finally {
    fs.rmSync(cacheDir, { recursive: true })
  }
  return shares
}

/**
 * Each sentence alone, in those of the sets' languages that the engine has. Staying with the default is wrong too.
 * @param {Engine} engine
 * @param {string} sets
 * @returns {Promise<Score>}
 */
async function detection(engine, sets) {
  const spoken = recorded(sets).flatMap(([name, sentences]) => sentences.map(({ text }) => [name.split('-')[0], text]))
  // The homographs' sentences are English from Wikipedia, full of foreign names.
  const english = linesOf(path.join(sets, 'homographs', 'train.tsv')).filter((_, row) => row % 10 === 1)
  const cases = [...spoken, ...english.map((line) => ['en', line.split('\t')[2].replace(/^"|"$/g, '')])]
  const [known, wrong] = [
    cases.filter(([language]) => engine.info.languages.includes(language)),
    /** @type {string[]} */ ([]),
  ]
  for (const [language, text] of known) {
    const pieces = await engine.preview(text)
    const warns = pieces.some(({ warnings }) => warnings.some((warning) => warning.includes('seems to be')))
    const found = [...new Set(pieces.map((piece) => piece.language))].join()
    if (found !== language || warns) wrong.push(`${language} as ${found}${warns ? ', with a warning' : ''}: ${text}`)
  }
  return { total: known.length, wrong }
}

module.exports = { detection, phonemeErrors }
