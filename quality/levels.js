'use strict'
// Measures the level and the pauses of real voices, with ffmpeg. It fails if one misses its target.
//
//   npm run levels -- [--usual] [VOICE...]
//
// A voice is a Piper model's name or one of Kokoro's voices. --usual prints each voice's own loudness instead, for the
// tables in src/models. That of Kokoro knows a voice by the first four bytes of its file.

const path = require('node:path')
const { parseArgs } = require('node:util')
const { Engine } = require('../index')
const { meter } = require('./ffmpeg')
const { kokoroVoices } = require('./kokoro-voices')
const { LANGUAGES } = require('./languages/sentences')
const { SENTENCES } = require('./listening')
const { hearPassage, median, onset } = require('./sound')

const PIPER = ['piper/en_US-ljspeech-medium', 'piper/en_US-john-medium', 'piper/en_GB-cori-high']
const KOKORO = ['af_heart', 'af_nicole', 'am_michael', 'bf_emma', 'bm_george']
const TARGET = -19
/** Other sentences than those that the tables were measured on. */
const REPLIES = ['Sure, I can help with that.', 'Thanks for waiting.', 'Hello there.', 'First, open the door.', 'Okay.']

/**
 * @param {Engine} engine
 * @param {import('../index').SpeechOptions} options
 */
async function check(engine, options) {
  const { audio, gaps } = await hearPassage(engine, options)
  const { loudness, truePeak } = meter(audio)
  const onsets = [onset(audio)]
  for (const reply of REPLIES) onsets.push(onset(await engine.synthesize(reply, options)))
  const [word, comma, sentence, paragraph, heading] = ['word', 'comma', 'sentence', 'paragraph', 'heading'].map(
    (kind) => median(gaps[kind]),
  )
  // Some voices hardly pause at their own commas, so the comma at which we cut counts too.
  const isOrdered =
    word <= Math.max(comma, ...gaps.clause) && comma < sentence && sentence < paragraph && paragraph < heading
  const passes = isOrdered && Math.abs(loudness - TARGET) <= 1.5 && truePeak < -1 && Math.max(...onsets) <= 0.06
  const seconds = {
    word,
    clause: median(gaps.clause),
    comma,
    longestComma: Math.max(...gaps.comma),
    sentence,
    paragraph,
    heading,
    latestOnset: Math.max(...onsets),
  }
  const rounded = Object.entries(seconds).map(([name, value]) => [name, Number(value.toFixed(3))])
  return { loudness, truePeak, ...Object.fromEntries(rounded), passes }
}

async function main() {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { usual: { type: 'boolean' } } })
  /** @type {Record<string, { passes?: boolean, loudness: number }>} */
  const rows = {}
  for (const name of positionals.length > 0 ? positionals : [...PIPER, ...KOKORO]) {
    const isPiper = name.startsWith('piper')
    const engine = await Engine.load(isPiper ? name : 'kokoro')
    const options = { seed: 1, voice: isPiper ? undefined : path.join(kokoroVoices(), `${name}.bin`) }
    const sentences = LANGUAGES.find(({ voice }) => !isPiper && voice[0] === name[0])?.sentences ?? SENTENCES
    const own = () => engine.synthesize(sentences.slice(0, isPiper ? 30 : 5).join(' '), { ...options, loudness: false })
    rows[name] = values.usual ? meter(await own()) : await check(engine, options)
    await engine.dispose()
  }
  console.table(rows)
  if (Object.values(rows).some(({ passes }) => passes === false)) process.exitCode = 1
}

void main()
