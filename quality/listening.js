'use strict'
// What the checks that listen to speech share: their options, their sentences, and recording clips for Python to judge.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')

const { Audio, Engine } = require('../index')
const { decode } = require('./ffmpeg')
const { runPython } = require('./python')
const { root } = require('../scripts/run')

/**
 * @typedef {object} Clip
 * @property {string} text What the engine is given.
 * @property {string} [name]
 * @property {import('../index').SpeechOptions} [options]
 * @property {boolean} [streamed] Fed to `stream` a few characters at a time.
 * @property {string} [expected] The words to be heard, if not the text.
 * @property {string[][]} [required] Phrases that must be heard, whatever the overall error rate, each in any of its spellings.
 * @property {string} [ending] The last words that must be heard.
 */

/** What the listeners take. */
const SAMPLE_RATE = 16_000
const sentencesFile = path.join(root, 'quality', 'sentences.txt')
const SENTENCES = fs.readFileSync(sentencesFile, 'utf8').trim().split(/\r?\n/)

/** @param {string[]} flags The script's own options, which take no value. */
function readArguments(flags) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      voice: { type: 'string' },
      quantization: { type: 'string' },
      'fast-math': { type: 'boolean' },
      speed: { type: 'string' },
      pitch: { type: 'string' },
      format: { type: 'string' },
      seed: { type: 'string', default: '1' },
      threads: { type: 'string', default: '1' },
      ...Object.fromEntries(flags.map((flag) => [flag, { type: 'boolean' }])),
    },
  })
  if (positionals.length > 1) throw new Error('Name one model at most')
  const { voice, quantization, seed, threads } = values
  const [speed, pitch] = [values.speed, values.pitch].map((text) => (text === undefined ? undefined : Number(text)))
  const load = { model: positionals[0], quantization, fastMath: values['fast-math'], threads: Number(threads) }
  return {
    load: /** @type {import('../index').LoadOptions} */ (load),
    speech: { voice, seed: Number(seed), speed, pitch },
    format: /** @type {import('../index').AudioFormat | undefined} */ (values.format),
    flags: flags.filter((flag) => flag in values),
  }
}

/**
 * @param {import('../index').Engine} engine
 * @param {Clip} clip
 * @param {import('../index').SpeechOptions} options
 */
async function speak(engine, { text, streamed }, options) {
  if (!streamed) return [await engine.synthesize(text, options)]
  const tokens = (async function* () {
    yield* text.match(/.{1,3}/gsu) ?? []
  })()
  const chunks = []
  for await (const chunk of engine.stream(tokens, options)) chunks.push(chunk)
  return chunks
}

/**
 * The script gets a JSON list of the clips, in which `samples` names a file of 32-bit floats.
 * @param {(Clip & { samples: Float32Array })[]} clips At {@link SAMPLE_RATE}.
 * @param {{ script: string, requirements: string, threads?: number }} check
 * @returns {number} Its exit status.
 */
function judge(clips, { script, requirements, threads = 2 }) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-clips-'))
  try {
    const [manifest, fileOf] = [path.join(folder, 'clips.json'), (index = 0) => path.join(folder, `${index}.f32`)]
    clips.forEach(({ samples }, index) => fs.writeFileSync(fileOf(index), samples))
    fs.writeFileSync(manifest, JSON.stringify(clips.map((clip, index) => ({ ...clip, samples: fileOf(index) }))))
    return runPython(script, requirements, [manifest, '--threads', String(threads)])
  } finally {
    fs.rmSync(folder, { recursive: true, force: true })
  }
}

/**
 * Records the clips, with their `words`, and has a script judge them. The process then exits with that script's status.
 * @param {{ script: string, requirements: string, model?: string, flags?: string[], clips: (flags: string[]) => Clip[] }} check
 */
async function listen({ script, requirements, model, flags = [], clips }) {
  try {
    const chosen = readArguments(flags)
    const engine = await Engine.load({ ...chosen.load, model: chosen.load.model ?? model })
    const recorded = []
    for (const clip of clips(chosen.flags)) {
      const { speech, format } = chosen
      const sampleRate = format ? undefined : SAMPLE_RATE
      const audio = Audio.concat(await speak(engine, clip, { ...speech, ...clip.options, sampleRate }))
      const heard = format && decode(await audio.encode(format), { format, rawRate: audio.sampleRate, to: SAMPLE_RATE })
      recorded.push({ ...clip, samples: (heard || audio).samples, words: audio.words, warnings: audio.warnings })
    }
    await engine.dispose()
    process.exitCode = judge(recorded, { script, requirements, threads: chosen.load.threads })
  } catch (error) {
    console.error(error instanceof Error ? error.message : error)
    process.exitCode = 2
  }
}

module.exports = { SAMPLE_RATE, SENTENCES, judge, listen }
