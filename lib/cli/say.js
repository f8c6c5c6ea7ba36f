'use strict'

const fs = require('node:fs')
const path = require('node:path')
const { Engine } = require('../..')
const { LOADING, SPEAKING } = require('../options/declarations')
const { encodePcm16, wavHeader } = require('../wav')
const { pick } = require('./flags')
const format = require('./format')
const { INPUT, openInput } = require('./input')
const { checkTaken } = require('./model')
const { openOutput } = require('./output')
const { Subtitles } = require('./subtitles')
const { usageError } = require('./usage')

/**
 * @import { Audio, SpeechOptions } from '../../index'
 * @import { Command, Invocation } from './commands'
 * @import { Terminal } from './terminal'
 */

/** Endless input must not make an endless list. Every warning is still printed. */
const MOST_WARNINGS = 100
const COMPRESSED = /\.(mp3|m4[ab]|aac|ogg|opus|flac)$/i

/** What has been spoken so far. */
class Tally {
  samples = 0
  characters = 0
  /** @type {Set<string>} */
  warnings = new Set()
  /** @type {Record<string, number>} */
  stages = {}

  /**
   * @param {Audio} chunk
   * @param {Terminal} terminal
   */
  add({ samples, text, timings, warnings }, terminal) {
    this.samples += samples.length
    this.characters += text.length
    for (const [stage, time] of Object.entries(timings)) this.stages[stage] = (this.stages[stage] ?? 0) + time
    for (const warning of warnings.filter((warning) => !this.warnings.has(warning))) {
      terminal.warn(warning)
      if (this.warnings.size < MOST_WARNINGS) this.warnings.add(warning)
    }
  }
}

/** @param {Invocation} invocation */
async function run({ operands, options, terminal, watchers }) {
  const { raw, output = raw ? '-' : 'speech.wav' } = options
  if (output === '-' && process.stdout.isTTY)
    throw usageError('Audio cannot go to a terminal. Pipe it to a player, or give --output FILE')
  if (COMPRESSED.test(output)) throw usageError(`say writes WAV. For ${output}, pipe "--output -" to an encoder`)
  checkDistinct([options.file, options.reference?.audio, output, options.subtitles])
  /** @type {SpeechOptions} */
  const speech = pick(options, SPEAKING)
  const subtitles = options.subtitles === undefined ? undefined : new Subtitles(options.subtitles)
  // A wrong path should not have to wait for a download.
  const input = await openInput(operands, options, terminal)
  const audioFile = await openOutput(output)
  const subtitleFile = subtitles && (await openOutput(options.subtitles))

  const started = performance.now()
  const engine = await Engine.load({ ...pick(options, LOADING), ...watchers })
  const loaded = performance.now()
  try {
    terminal.noteLicense(engine.info)
    checkTaken(speech, engine.info)
    const sampleRate = speech.sampleRate ?? engine.info.sampleRate
    const tally = new Tally()
    /** @type {number | undefined} */
    let firstAudio
    // Not before the options have passed their checks, which the first chunk shows.
    const begin = async () => {
      if (!raw) await audioFile.write(wavHeader(Infinity, sampleRate, 16))
      return performance.now() - loaded
    }

    await subtitleFile?.write(subtitles?.header ?? '')
    for await (const chunk of engine.stream(input.text, { ...speech, signal: watchers.signal })) {
      tally.add(chunk, terminal)
      if (chunk.samples.length > 0) firstAudio ??= await begin()
      await audioFile.write(encodePcm16(chunk.samples))
      await subtitleFile?.write(subtitles?.add(chunk) ?? '')
      const length = input.length()
      if (!input.typed)
        terminal.status(
          'Speaking',
          length && Math.min(tally.characters / length, 1),
          format.duration(tally.samples / sampleRate),
        )
    }
    if (firstAudio === undefined) {
      await begin()
      terminal.warn('The text has nothing to say')
    }
    await subtitleFile?.write(subtitles?.flush() ?? '')
    await audioFile.finish(raw ? undefined : wavHeader(tally.samples, sampleRate, 16))
    await subtitleFile?.finish()

    return {
      output,
      subtitles: options.subtitles,
      sampleRate,
      duration: tally.samples / sampleRate,
      device: engine.info.device,
      warnings: [...tally.warnings],
      timings: { load: loaded - started, firstAudio, ...tally.stages, total: performance.now() - loaded },
    }
  } finally {
    await engine.dispose()
  }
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

/** @type {Command<Awaited<ReturnType<typeof run>>>} */
module.exports = {
  summary: 'Speak the arguments, a file, or standard input as it arrives',
  operands: ['[TEXT...]'],
  options: {
    ...INPUT,
    output: {
      type: 'path',
      defaultNote: 'speech.wav',
      help: 'The WAV file, or - for standard output',
      flag: { short: 'o' },
    },
    raw: { type: 'boolean', help: 'Write bare 16-bit mono PCM, by default to standard output' },
    subtitles: { type: 'path', help: 'Also write subtitles, to an .srt or .vtt file' },
    timings: { type: 'boolean', help: 'Show the time that each stage took' },
    ...LOADING,
    ...SPEAKING,
  },
  examples: ['"Hello there."', '--file book.txt -o book.wav --subtitles book.srt', '-o - < notes.md | aplay'],
  run,
  describe({ output, subtitles, sampleRate, duration, device, timings }, options) {
    const places = [output === '-' ? 'standard output' : output, subtitles ?? []].flat().join(' and ')
    const summary = `Wrote ${format.duration(duration)} of speech at ${sampleRate} Hz to ${places}`
    if (!options.timings) return summary
    const rows = Object.entries(timings).map(([stage, time]) => [
      stage,
      time === undefined ? '' : `${time.toFixed(1)} ms`,
    ])
    const speed = `${((duration * 1000) / timings.total).toFixed(1)} times real time on ${device}`
    return [summary, format.table(rows), speed].join('\n')
  },
}
