'use strict'
// Shows that a stream's memory does not grow with its text: the peak RSS of a fresh process for each case.

const fs = require('node:fs')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { Engine } = require('../index')
const { table } = require('../lib/cli/format')
const { root, run } = require('../scripts/run')

const SHORT = 1000
const MOST_GROWTH = 1.1
const MOST_BYTES = 220e6
const TOKEN_CHARACTERS = 16
const USAGE = 'Usage: node bench/long-text.js [punctuated] [unpunctuated] [--characters N] [--threads N]'

const prose = fs.readFileSync(path.join(root, 'quality', 'sentences.txt'), 'utf8').replaceAll('\n', ' ')
/** @type {Record<string, string>} */
const TEXTS = { punctuated: prose, unpunctuated: prose.toLowerCase().replace(/[^a-z ]/g, '') }

/**
 * @param {string} text Repeated as needed.
 * @param {number} characters
 */
function* tokens(text, characters) {
  const twice = text + text
  for (let at = 0; at < characters; at += TOKEN_CHARACTERS) {
    const start = at % text.length
    yield twice.slice(start, start + Math.min(TOKEN_CHARACTERS, characters - at))
  }
}

/**
 * @param {string} kind
 * @param {number} characters
 * @param {number} threads
 */
async function measureHere(kind, characters, threads) {
  const engine = await Engine.load({ threads, device: 'cpu' })
  let [seconds, spoken] = [0, 0]
  for await (const chunk of engine.stream(tokens(TEXTS[kind], characters), { seed: 1 })) {
    seconds += chunk.duration
    spoken += chunk.text.length
  }
  await engine.dispose()
  if (spoken !== characters) throw new Error(`Only ${spoken} of ${characters} characters were spoken`)
  console.log(JSON.stringify({ seconds, peakBytes: process.resourceUsage().maxRSS * 1024 }))
}

/**
 * @param {string[]} kinds
 * @param {number} characters
 * @param {number} threads
 */
function compare(kinds, characters, threads) {
  /** @type {(kind: string, length: number) => { seconds: number, peakBytes: number }} */
  const measure = (kind, length) => {
    const parameters = [__filename, kind, '--here', '--characters', `${length}`, '--threads', `${threads}`]
    return JSON.parse(run(process.execPath, parameters, { capture: true }))
  }
  // A first download and conversion must not count.
  run(process.execPath, ['bin/breeze-tts.js', 'pull'], { capture: true })
  const rows = kinds.map((kind) => {
    const [short, long] = [measure(kind, SHORT), measure(kind, characters)]
    const growth = long.peakBytes / short.peakBytes
    const holds = growth <= MOST_GROWTH && long.peakBytes < MOST_BYTES
    if (!holds) process.exitCode = 1
    const peaks = [short, long].map(({ peakBytes }) => `${(peakBytes / 1e6).toFixed(1)} MB`)
    return [kind, `${(long.seconds / 60).toFixed(1)} min`, ...peaks, growth.toFixed(3), holds ? 'met' : 'MISSED']
  })
  console.log(table([['Text', 'Speech', `Peak at ${SHORT}`, `Peak at ${characters}`, 'Ratio', 'Target'], ...rows]))
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    characters: { type: 'string', default: '100000' },
    threads: { type: 'string', default: '1' },
    here: { type: 'boolean' },
  },
})
const [characters, threads] = [Number(values.characters), Number(values.threads)]
if (!Number.isInteger(characters) || characters < 1 || !positionals.every((kind) => Object.hasOwn(TEXTS, kind))) {
  console.error(USAGE)
  process.exit(2)
}
if (values.here) measureHere(positionals[0], characters, threads)
else compare(positionals.length > 0 ? positionals : Object.keys(TEXTS), characters, threads)
