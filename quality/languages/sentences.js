'use strict'

const fs = require('node:fs')
const path = require('node:path')

const sections = fs
  .readFileSync(path.join(__dirname, 'sentences.txt'), 'utf8')
  .trim()
  .split(/\r?\n\[/)
  .slice(1)

/** Twenty sentences in each of Kokoro's other languages, with that language's usual voice. */
const LANGUAGES = sections.map((section) => {
  const [heading, ...sentences] = section.split(/\r?\n/)
  const [voice, language] = heading.slice(0, -1).split(' ')
  return { voice, language, sentences }
})

module.exports = { LANGUAGES }
