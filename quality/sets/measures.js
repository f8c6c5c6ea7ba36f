'use strict'
// How well text is read, on public sets and on a list of names. Each measure asks `preview` of an engine with Kokoro's symbols.

const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { distance } = require('./sounds')

/**
 * @import { Engine } from '../../index'
 * @typedef {{ total: number, wrong: string[] }} Score
 */

/** The classifier is trained without every tenth sentence. */
const HELD_OUT_INTERVAL = 10

/** @param {string} file */
const linesOf = (file) => fs.readFileSync(file, 'utf8').trimEnd().split(/\r?\n/)
/** @param {string} name */
const ownList = (name) => linesOf(path.join(__dirname, name)).filter((line) => !line.startsWith('#'))

/**
 * Letter case, punctuation, spaces and the word "and" make no other reading.
 * @param {string} text
 */
const essence = (text) => text.toLowerCase().replace(/\band\b|[^\p{L}\d]/gu, '')

/**
 * NeMo's cases in one language. A reading is acceptable if it is NeMo's, or if `accepted/` has its line and its hash.
 * @param {Engine} engine
 * @param {string} sets
 * @param {string} language
 * @returns {Promise<Score & { asPublished: number }>}
 */
async function readings(engine, sets, language) {
  const accepted = new Set(ownList(`accepted/${language}.txt`).map((line) => line.split(' ', 2).join(' ')))
  const [cases, wrong] = [linesOf(path.join(sets, 'nemo', `${language}.txt`)), /** @type {string[]} */ ([])]
  let asPublished = 0
  for (const [index, line] of cases.entries()) {
    const texts = line.split('~').slice(1)
    const [written, ...expected] = language === 'de' ? texts.reverse() : texts
    const spoken = (await engine.preview(written, { language })).map((piece) => piece.spoken).join(' ')
    const key = `${index + 1} ${createHash('sha256').update(essence(spoken)).digest('hex').slice(0, 8)}`
    if (expected.some((reading) => essence(spoken) === essence(reading))) asPublished++
    else if (!accepted.has(key)) wrong.push(`${key}  ${written}  =>  ${spoken}`)
  }
  return { total: cases.length, wrong, asPublished }
}

/**
 * A homograph is right if our phonemes are nearer to its sense's than to any other sense's.
 * @param {Engine} engine
 * @param {string} sets
 * @param {string} language
 * @returns {Promise<Score>}
 */
async function homographs(engine, sets, language) {
  const table = (/** @type {string} */ name) =>
    linesOf(path.join(sets, 'homographs', name))
      .slice(1)
      .map((line) => line.split('\t').map((field) => field.replace(/^"|"$/g, '').replaceAll('""', '"')))
  const senses = table('wordids.tsv')
  const cases = table('train.tsv').filter((_, row) => row % HELD_OUT_INTERVAL === 0)
  const wrong = []
  for (const [homograph, sense, sentence, start] of cases) {
    const offset = Buffer.from(sentence).subarray(0, Number(start)).toString().length
    const words = (await engine.preview(sentence, { language })).flatMap((piece) => piece.words)
    const word = words.find(({ from, to }) => from <= offset && offset < to)
    // Words with a hyphen between them share their phonemes.
    const parts = word?.phonemes.split(' ') ?? ['']
    const own = senses.filter(([name]) => name === homograph)
    const far = own.map(([, , , ipa]) => Math.min(...parts.map((part) => distance(part, ipa))))
    const meant = own.findIndex(([, name]) => name === sense)
    if (far.some((other, index) => index !== meant && other <= far[meant]))
      wrong.push(`${sense} as ${word?.phonemes}: ${sentence}`)
  }
  return { total: cases.length, wrong }
}

/**
 * A name is right if it has the reference's sounds and stress, but for one vowel that is not the stressed one.
 * @param {Engine} engine
 * @returns {Promise<Score>}
 */
async function givenNames(engine) {
  const names = ownList('given-names.txt').flatMap((line) => line.split(/ {2,}/))
  const stressed = (/** @type {string} */ ipa) => ipa.replace(/.*ˈ[^aeiouAIOWYæɑɔəɛɜɪʊʌ]*(aɪ|aʊ|eɪ|oʊ|ɔɪ|.).*/, 'ˈ$1')
  const wrong = []
  for (const [name, references] of names.map((entry) => entry.split(' '))) {
    const said = (await engine.preview(`I met ${name} today.`, { language: 'en-US' }))[0].words[2].phonemes
    const agrees = (/** @type {string} */ ipa) =>
      distance(said, ipa) <= 0.5 && distance(stressed(said), stressed(ipa)) === 0
    if (!references.split('/').some(agrees)) wrong.push(`${name} as ${said}`)
  }
  return { total: names.length, wrong }
}

module.exports = { givenNames, homographs, linesOf, readings }
