'use strict'

const { Engine } = require('../..')
const { checkEncoding } = require('../formats')
const { ENCODING, LOADING, REVOICING } = require('../options/declarations')
const { checkDistinct, checkNotTerminal, deliver } = require('./destinations')
const { pick } = require('./flags')
const format = require('./format')

/** @import { Command, Invocation } from './commands' */

/** The default model cannot convert voices. */
const MODEL = 'chatterbox'

/** @param {Invocation} invocation */
async function run({ operands: [recording], options, terminal, watchers }) {
  const { signal } = watchers
  const { bitrate, play, output = play ? undefined : `converted.${options.format?.toLowerCase() ?? 'wav'}` } = options
  checkNotTerminal(output)
  for (const input of [recording, options.reference?.audio]) checkDistinct([input, output])
  const encoding = checkEncoding({ format: options.format, bitrate, signal }, 'convert-voice', output)
  const engine = await Engine.load({ model: MODEL, ...pick(options, LOADING), ...watchers })
  try {
    terminal.noteLicense(engine.info)
    const audio = await engine.convertVoice(
      { audio: recording, text: options.text },
      {
        ...pick(options, REVOICING),
        signal,
        onProgress: ({ loaded, total }) =>
          terminal.status('Converting', loaded / total, format.duration(loaded / 1000)),
      },
    )
    const { sampleRate, duration, warnings } = audio
    warnings.forEach((warning) => terminal.warn(warning))
    const chunks = (async function* () {
      yield audio
    })()
    await deliver(chunks, { output, encoding, playing: play ? { signal } : undefined })
    return { output, sampleRate, duration, warnings }
  } finally {
    await engine.dispose()
  }
}

/** @type {Command<Awaited<ReturnType<typeof run>>>} */
module.exports = {
  summary: 'Say a recording again in another voice',
  operands: ['RECORDING'],
  options: {
    text: { type: 'text', help: 'What is said in the recording, which helps Breeze' },
    output: {
      type: 'path',
      defaultNote: 'converted.wav',
      help: 'The file, whose extension picks the format, or - for standard output',
      flag: { short: 'o' },
    },
    play: { type: 'boolean', help: 'Play on the speakers. No file is written unless --output names one' },
    format: { ...ENCODING.format, defaultNote: 'by the extension, or wav' },
    bitrate: ENCODING.bitrate,
    ...LOADING,
    model: { ...LOADING.model, defaultNote: MODEL },
    ...REVOICING,
  },
  examples: ['talk.mp3 --reference me.wav -o mine.mp3', 'talk.wav -m breeze --voice me.breeze --text "Good morning."'],
  run,
  describe({ output, duration }) {
    const speech = `${format.duration(duration)} of speech`
    return output === undefined
      ? `Played ${speech}`
      : `Wrote ${speech} to ${output === '-' ? 'standard output' : output}`
  },
}
