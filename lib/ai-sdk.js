'use strict'
// `breeze-tts/ai-sdk`: an engine as a speech model of the AI SDK. The contract is plain objects, so this needs no package.

const { encode } = require('./encoding')
const { BreezeError } = require('./errors')
const { readerOf } = require('./iteration')

/**
 * @import { Audio, AudioFormat, EncodeOptions, Engine, SpeechOptions } from '../index'
 * @import { CallOptions, SpeechModel, StreamOptions, Warning } from '../ai-sdk'
 */

/** Its key in `providerOptions` and `providerMetadata`. */
const PROVIDER = 'breeze'
/** @type {Record<string, AudioFormat | undefined>} */
const FORMATS = {
  'audio/pcm': 'pcm',
  'audio/pcmu': 'mulaw',
  'audio/pcma': 'alaw',
  'audio/wav': 'wav',
  'audio/mpeg': 'mp3',
  'audio/ogg': 'opus',
  'audio/opus': 'opus',
  'audio/flac': 'flac',
  'audio/aac': 'aac',
  'audio/mp4': 'm4a',
}

/**
 * @param {Engine} engine
 * @param {SpeechOptions | undefined} defaults
 * @param {Omit<CallOptions, 'text' | 'outputFormat'>} call
 */
function optionsOf({ info }, defaults, { voice, speed, language, instructions, providerOptions, abortSignal }) {
  const takesInstructions = info.options.includes('instruction')
  /** @type {Warning[]} */
  const warnings = instructions && !takesInstructions ? [{ type: 'unsupported', feature: 'instructions' }] : []
  const given = {
    voice,
    speed,
    language: language === 'auto' ? undefined : language,
    instruction: takesInstructions ? instructions : undefined,
    signal: abortSignal,
  }
  const set = Object.entries(given).filter(([, value]) => value !== undefined)
  /** @type {SpeechOptions} */
  const options = { ...defaults, ...Object.fromEntries(set), ...providerOptions?.[PROVIDER] }
  return { options, warnings }
}

/**
 * The text of the SDK's parts. Closing it cancels their stream, even while that is silent.
 * @param {StreamOptions} call
 * @returns {AsyncIterableIterator<string>}
 */
function tokensOf({ text, voice }) {
  const parts = readerOf(text)
  return {
    [Symbol.asyncIterator]() {
      return this
    },
    async next() {
      const { done, value } = /** @type {{ done?: boolean, value: any }} */ (await parts.next())
      if (done) return { done, value: undefined }
      if ((value.voice ?? voice) === voice) return { value: value.text }
      throw new BreezeError('ERR_INVALID_OPTION', 'A stream has one voice. For a dialogue, write <voice> in the text')
    },
    async return() {
      await Promise.resolve(parts.close(true)).catch(() => {})
      return { done: true, value: undefined }
    },
  }
}

/**
 * @param {AsyncIterable<Audio>} chunks
 * @param {EncodeOptions} encoding
 * @param {{ audioFormat: object, warnings: Warning[] }} known
 */
async function* partsOf(chunks, encoding, { audioFormat, warnings }) {
  /** @type {Pick<Audio, 'words' | 'warnings'>} */
  const heard = { words: [], warnings: [] }
  async function* noted() {
    for await (const chunk of chunks) {
      heard.words.push(...chunk.words)
      heard.warnings.push(...chunk.warnings)
      yield chunk
    }
  }
  yield { type: 'stream-start', warnings }
  for await (const audio of encode(noted(), encoding)) yield { type: 'audio', audio, audioFormat }
  yield { type: 'finish', providerMetadata: { [PROVIDER]: heard } }
}

/**
 * @param {Engine} engine
 * @param {SpeechOptions} [defaults]
 * @returns {SpeechModel}
 */
function speech(engine, defaults) {
  const modelId = engine.info.family
  return {
    // Versions 6 and 7 of `ai` both take this one, and the latter finds `doStream` on it.
    specificationVersion: 'v3',
    provider: PROVIDER,
    modelId,

    async doGenerate({ text, outputFormat = 'mp3', ...call }) {
      const [timestamp, { options, warnings }] = [new Date(), optionsOf(engine, defaults, call)]
      const audio = await engine.synthesize(text, options)
      const { words, duration, sampleRate } = audio
      return {
        audio: await audio.encode(/** @type {AudioFormat} */ (outputFormat), { signal: options.signal }),
        warnings: [
          ...warnings,
          ...audio.warnings.map((message) => /** @type {Warning} */ ({ type: 'other', message })),
        ],
        response: { timestamp, modelId },
        providerMetadata: { [PROVIDER]: { words: words.map((word) => ({ ...word })), duration, sampleRate } },
      }
    },

    async doStream(call) {
      const { type = 'audio/pcm', rate } = call.outputFormat ?? {}
      const [tokens, format, { options, warnings }] = [tokensOf(call), FORMATS[type], optionsOf(engine, defaults, call)]
      if (!format) {
        await tokens.return?.()
        throw new BreezeError('ERR_INVALID_OPTION', `${type} is not one of: ${Object.keys(FORMATS).join(', ')}`)
      }
      const sampleRate = rate ?? (format === 'pcm' ? (options.sampleRate ?? engine.info.sampleRate) : undefined)
      const chunks = engine.stream(tokens, options)
      const parts = partsOf(chunks, { format, sampleRate }, { audioFormat: { type, rate: sampleRate }, warnings })
      const close = () => Promise.all([chunks.return(), tokens.return?.()]).then(() => void parts.return())
      const stream = new ReadableStream({
        async pull(controller) {
          const { done, value } = await parts.next().catch((error) => close().then(() => Promise.reject(error)))
          if (done) controller.close()
          else controller.enqueue(value)
        },
        cancel: close,
      })
      return { stream, response: { timestamp: new Date(), modelId } }
    },
  }
}

module.exports = { speech }
