'use strict'
// Measures how true `speed` and `pitch` are on real voices. It fails if a length is 5% off, or the pitch a semitone.
//
//   npm run speeds -- [VOICE...]
//
// A voice is a Piper model's name or one of Kokoro's voices.

const path = require('node:path')
const { Engine } = require('../index')
const { kokoroVoices } = require('./kokoro-voices')
const { SENTENCES } = require('./listening')
const { pitchOf } = require('./sound')

const VOICES = ['piper/en_US-ljspeech-medium', 'piper/en_US-john-medium', 'af_heart', 'bm_george']
const SETTINGS = [...[0.5, 0.75, 1.25, 1.5, 2, 3].map((speed) => ({ speed })), { pitch: -4 }, { pitch: 4 }]
const TEXTS = [SENTENCES.slice(0, 5).join(' '), 'Sure, I can help with that.']

/**
 * @param {Engine} engine
 * @param {string | undefined} voice
 */
async function measure(engine, voice) {
  const speak = (/** @type {object} */ setting) =>
    Promise.all(TEXTS.map((text) => engine.synthesize(text, { seed: 1, voice, ...setting })))
  const usual = await speak({})
  /** @type {Record<string, number | boolean>[]} */
  const rows = []
  for (const setting of SETTINGS) {
    const [{ speed, pitch }, changed] = [{ speed: 1, pitch: 0, ...setting }, await speak(setting)]
    const [passage, reply] = changed.map((audio, index) => usual[index].duration / audio.duration)
    const semitones = 12 * Math.log2(pitchOf(changed[0]) / pitchOf(usual[0]))
    const passes =
      [passage, reply].every((ratio) => Math.abs(ratio / speed - 1) <= 0.05) && Math.abs(semitones - pitch) < 1
    const rounded = Object.entries({ passage, reply, semitones }).map(([name, value]) => [
      name,
      Number(value.toFixed(2)),
    ])
    rows.push({ speed, pitch, ...Object.fromEntries(rounded), passes })
  }
  return rows
}

async function main() {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : VOICES) {
    const isPiper = name.startsWith('piper')
    const engine = await Engine.load(isPiper ? name : 'kokoro')
    const rows = await measure(engine, isPiper ? undefined : path.join(kokoroVoices(), `${name}.bin`))
    await engine.dispose()
    console.log(name)
    console.table(rows)
    if (rows.some(({ passes }) => !passes)) process.exitCode = 1
  }
}

void main()
