'use strict'

const { divideDocument } = require('../books')
const { checkEncoding } = require('../formats')
const { limits } = require('../limits')
const { ENCODING, LOADING, SPEAKING } = require('../options/declarations')
const { Cues } = require('../subtitles')
const { makeAudiobook } = require('./audiobook')
const { checkDistinct, checkNotTerminal, deliver } = require('./destinations')
const format = require('./format')
const { INPUT, gather, openInput } = require('./input')
const { Narrator } = require('./narrator')
const { isSpecial } = require('./output')
const { openSubtitles } = require('./subtitle-file')
const { usageError } = require('./usage')

/**
 * @import { Command, Invocation } from './commands'
 * @import { Input } from './input'
 * @import { SubtitleFile } from './subtitle-file'
 */

/** @param {Invocation} invocation */
async function run(invocation) {
  const { options, watchers } = invocation
  const { signal } = watchers
  const { output, encoding, playing } = destinationsOf(invocation)
  checkDistinct([options.file, options.reference?.audio, output, options.subtitles])
  // A wrong path should not have to wait for a download.
  const subtitles = options.subtitles === undefined ? undefined : await openSubtitles(options.subtitles)
  const input = await openInput(invocation)
  const isBook =
    output !== undefined && !isSpecial(output) && encoding.format === 'm4a' && (/\.m4b$/i.test(output) || input.book)
  if (isBook && playing)
    throw usageError('An audiobook cannot be played while it is made. Leave out --play or --output')
  if (!isBook && (options.title ?? options.author) !== undefined)
    throw usageError('--title and --author are for an audiobook, whose --output ends in .m4b')

  const narrator = new Narrator(invocation)
  try {
    input.book?.warnings.forEach((warning) => narrator.warn(warning))
    let audiobook
    if (isBook) {
      const book = input.book ?? (await divideDocument(await gather(input, limits.streamCharacters, signal), signal))
      audiobook = await makeAudiobook(
        book,
        { output, epub: input.book && options.file, narrator, subtitles },
        invocation,
      )
    } else {
      await deliver(speak(input, narrator, subtitles), { output, encoding, playing })
      await subtitles?.finish()
    }
    return { output, subtitles: options.subtitles, ...narrator.report, ...audiobook }
  } finally {
    await narrator.dispose()
  }
}

/** @param {Invocation} invocation */
function destinationsOf({ options, watchers: { signal } }) {
  const { raw, format = raw ? 'pcm' : undefined, bitrate, playDevice: device, play = device !== undefined } = options
  if (raw && format !== 'pcm') throw usageError('Give --raw or --format, not both')
  const usual = `speech.${format?.toLowerCase() ?? 'wav'}`
  /** @type {string | undefined} */
  const output = options.output ?? (raw ? '-' : play && !format ? undefined : usual)
  checkNotTerminal(output)
  const encoding = checkEncoding({ format, bitrate, signal }, 'say', output)
  return { output, encoding, playing: play ? { device, signal } : undefined }
}

/**
 * @param {Input} input
 * @param {Narrator} narrator
 * @param {SubtitleFile | undefined} subtitles
 */
async function* speak(input, narrator, subtitles) {
  const cues = new Cues()
  const show = (/** @type {number} */ loaded) => {
    const length = input.length()
    if (!input.typed) narrator.showProgress(length && Math.min(loaded / length, 1))
  }
  for await (const chunk of narrator.speak(input.text, show)) {
    await subtitles?.write(cues.add(chunk))
    yield chunk
  }
  await subtitles?.write(cues.finish())
  if (narrator.samples > 0) return
  narrator.warn('The text has nothing to say')
  // An empty file still has the model's rate.
  yield { samples: new Float32Array(0), sampleRate: Number(narrator.sampleRate) }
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
      help: 'The file, whose extension picks the format (.m4b makes an audiobook), or - for standard output',
      flag: { short: 'o' },
    },
    play: { type: 'boolean', help: 'Play on the speakers. No file is written unless --output names one' },
    playDevice: { type: 'name', defaultNote: "the system's", help: 'Play on this sound device' },
    format: { ...ENCODING.format, defaultNote: 'by the extension, or wav' },
    bitrate: ENCODING.bitrate,
    raw: { type: 'boolean', help: 'Write bare 16-bit mono PCM, by default to standard output' },
    subtitles: { type: 'path', help: 'Also write subtitles, to an .srt or .vtt file' },
    title: { type: 'text', defaultNote: "the book's own", help: 'The title of an audiobook' },
    author: { type: 'text', defaultNote: "the book's own", help: 'The author of an audiobook' },
    timings: { type: 'boolean', help: 'Show the time that each stage took' },
    ...LOADING,
    ...SPEAKING,
  },
  examples: [
    '--play "Hello there."',
    '--file talk.md -o talk.mp3 --subtitles talk.srt',
    '--file book.epub -o book.m4b',
    '-o - --format opus < notes.md > notes.opus',
  ],
  run,
  describe({ output, subtitles, sampleRate, duration, device, timings, chapters }, options) {
    const places = [output === '-' ? 'standard output' : (output ?? []), subtitles ?? []].flat().join(' and ')
    const kind = chapters ? `in ${chapters.length} chapter${chapters.length === 1 ? '' : 's'}` : `at ${sampleRate} Hz`
    const speech = `${format.duration(duration)} of speech ${kind}`
    const summary = output === undefined ? `Played ${speech}` : `Wrote ${speech} to ${places}`
    if (!options.timings) return summary
    const rows = Object.entries(timings).map(([stage, time]) => [stage, `${time.toFixed(1)} ms`])
    const speed = `${((duration * 1000) / timings.total).toFixed(1)} times real time on ${device}`
    return [summary, format.table(rows), speed].join('\n')
  },
}
