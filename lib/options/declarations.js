'use strict'
// Every option of the API, as data. The checks, and the command line's flags and help, follow from these tables.
// A test holds index.d.ts and docs/api.md to them.

const { limits } = require('../limits')

/**
 * @typedef {object} Option
 * @property {import('./types').TypeName} type
 * @property {string} help
 * @property {[least: number, most: number]} [range] Of a `number` or an `integer`. Both ends are allowed.
 * @property {(string | number)[]} [choices] Of a `choice`, in lower case.
 * @property {Options} [fields] What an object holds. Unless `type` is `object`, a value of that type is taken too.
 * @property {string} [whenFalse] It also takes `true` for its usual value, and `false`, whose help this is.
 * @property {boolean} [required]
 * @property {string | number | boolean} [default] Filled in when the option is not given.
 * @property {string} [defaultNote] Only words: what the model or the addon does when the option is not given.
 * @property {FlagSpelling | false} [flag] `false` keeps the option off the command line.
 *
 * @typedef {object} FlagSpelling Where a flag differs from what the option's name and type give.
 * @property {string} [name] Without the dashes.
 * @property {string} [short] One letter.
 * @property {string} [value] What the help calls its value. A boolean that has one takes `on` or `off`.
 * @property {string} [negated] Makes a boolean's flag `--no-NAME`, with this as its help.
 *
 * @typedef {Record<string, Option>} Options
 */

const MODELS_OWN = "the model's"
const QUANTIZATION_TYPES = ['f16', 'q8_0', 'q6_k', 'q4_k', 'q3_k', 'q2_k']

/** In hertz. @type {[number, number]} */
const SAMPLE_RATES = [8000, 192_000]

/** @type {Options} */
const WATCHING = {
  onProgress: { type: 'callback', help: 'Called as a download or a conversion advances' },
  signal: { type: 'signal', help: 'Stops the work' },
}

/** @type {Options} */
const BUDGETING = {
  memoryBudget: {
    type: 'amount',
    fields: {
      host: { type: 'amount', help: 'The most main memory to take' },
      gpu: { type: 'amount', help: "The most of the GPU's memory to take" },
    },
    defaultNote: 'BREEZE_MEMORY_BUDGET',
    help: 'The most memory to take: 800MB, or host=1GB,gpu=2GB',
  },
  ...WATCHING,
}

/** @type {Options} */
const FETCHING = {
  cacheDir: {
    type: 'path',
    defaultNote: "BREEZE_CACHE_DIR, or the user's caches",
    help: 'Where downloads and conversions are kept',
    flag: { value: 'DIR' },
  },
  offline: { type: 'boolean', help: 'Never use the network' },
  ...BUDGETING,
}

/** @type {Options} */
const LOCATING = { cacheDir: FETCHING.cacheDir, signal: WATCHING.signal }

/** @type {Options} */
const REMOVING = {
  originalsOnly: { type: 'boolean', help: 'Remove only the download, and keep the conversion that loads' },
  ...LOCATING,
}

/** @type {Options} */
const CATALOGUING = {
  language: { type: 'name', help: 'List the voices of one language, such as de', flag: { short: 'l', value: 'CODE' } },
  offline: FETCHING.offline,
  ...LOCATING,
}

/** @type {Options} */
const PREPARING = {
  quantization: {
    type: 'choice',
    choices: ['f32', ...QUANTIZATION_TYPES],
    defaultNote: MODELS_OWN,
    help: 'The precision to convert to, once',
    flag: { value: 'TYPE' },
  },
  ...FETCHING,
}

/** @type {Options} */
const LOADING = {
  model: {
    type: 'path',
    defaultNote: 'piper',
    help: 'A name, a hub repository, a GGUF file or a checkpoint',
    flag: { short: 'm', value: 'MODEL' },
  },
  device: { type: 'name', defaultNote: 'auto', help: 'auto, cpu, gpu, or a name from the list of devices' },
  threads: { type: 'integer', range: [1, 256], defaultNote: 'the physical cores, up to 8', help: 'CPU threads' },
  memoryMode: {
    type: 'choice',
    choices: ['standard', 'low_cpu_ram', 'low_gpu_vram', 'all_on'],
    defaultNote: 'BREEZE_MEMORY_MODE, or standard',
    help: 'Where idle weights wait',
    flag: { value: 'MODE' },
  },
  sharding: {
    type: 'boolean',
    defaultNote: 'on',
    help: 'Page weights in and out when the model does not fit whole',
    flag: { value: 'on|off' },
  },
  fastMath: {
    type: 'boolean',
    defaultNote: 'off',
    help: 'Use faster kernels on the CPU, which round more',
    flag: { value: 'on|off' },
  },
  exactMath: { type: 'boolean', help: 'Compute in 32-bit floats on the CPU, which is slower' },
  phonemizer: { type: 'callback', help: 'Gives the IPA of a clause, in place of eSpeak NG' },
  ...PREPARING,
}

/** @type {Options} */
const CONVERTING = {
  dtype: {
    type: 'choice',
    choices: ['f16', 'f32'],
    defaultNote: MODELS_OWN,
    help: 'The type of the large matrices',
    flag: { value: 'TYPE' },
  },
  ...FETCHING,
}

/** @type {Options} */
const QUANTIZING = {
  type: { type: 'choice', choices: QUANTIZATION_TYPES, default: 'q8_0', help: 'The type of the large matrices' },
  depth: {
    type: 'choice',
    choices: QUANTIZATION_TYPES,
    help: "Another type for Breeze's depth decoder",
    flag: { value: 'TYPE' },
  },
  ...BUDGETING,
}

/** @type {Options} */
const WAV = {
  bitDepth: { type: 'choice', choices: [16, 32], defaultNote: '16', help: '16 for integers, 32 for the exact floats' },
}

/** @type {Options} */
const ENCODING = {
  format: {
    type: 'choice',
    choices: ['wav', 'pcm', 'mulaw', 'alaw', 'mp3', 'opus', 'flac', 'aac', 'm4a'],
    defaultNote: 'wav',
    help: 'The format of the audio',
  },
  sampleRate: { type: 'integer', range: SAMPLE_RATES, help: 'Resample to this many hertz' },
  bitrate: {
    type: 'integer',
    range: [8000, 320_000],
    defaultNote: 'by the format',
    help: 'Bits a second, for MP3, Opus and AAC',
  },
  ...WAV,
  frameMs: { type: 'integer', range: [1, 1000], help: 'Give a raw format in frames of this many milliseconds' },
  signal: WATCHING.signal,
}

/** @type {Options} */
const PLAYING = {
  device: { type: 'name', defaultNote: "the system's", help: 'A name from the list of sound devices' },
  signal: WATCHING.signal,
}

/** @type {Options} */
const CLIP = {
  audio: { type: 'clip', required: true, help: 'A recording of the voice to clone' },
  text: { type: 'text', help: 'What is said in the recording' },
  sampleRate: {
    type: 'integer',
    range: SAMPLE_RATES,
    defaultNote: MODELS_OWN,
    help: 'The rate of bare samples, in hertz',
    flag: false,
  },
}

/** @type {Options} */
const CLONING = { ...CLIP, signal: WATCHING.signal }

/** @type {(cut: string, usual: number) => Option} */
const pauseAfter = (cut, usual) => ({
  type: 'number',
  range: [0, 10],
  defaultNote: String(usual),
  help: `Seconds of silence after ${cut}`,
})

/**
 * Every model takes these.
 * @type {Options}
 */
const SPEAKING_ALWAYS = {
  voice: {
    type: 'voice',
    defaultNote: MODELS_OWN,
    help: 'A name, a voice file, or a blend of names with weights',
    flag: { short: 'v' },
  },
  language: {
    type: 'name',
    defaultNote: "the voice's, or else the text's",
    help: "One of the model's languages",
    flag: { short: 'l', value: 'CODE' },
  },
  speed: { type: 'number', range: [0.1, 10], defaultNote: MODELS_OWN, help: '2 is twice as fast' },
  pitch: { type: 'number', range: [-12, 12], defaultNote: '0', help: 'Semitones higher, or lower' },
  volume: {
    type: 'number',
    range: [-60, 20],
    defaultNote: '0',
    help: 'Decibels on top of the loudness',
    flag: { value: 'DB' },
  },
  seed: {
    type: 'integer',
    range: [0, Number.MAX_SAFE_INTEGER],
    defaultNote: 'a new one each time',
    help: 'The same seed gives the same samples',
  },
  temperature: { type: 'number', range: [0, 10], defaultNote: MODELS_OWN, help: 'How much randomness; 0 for none' },
  sampleRate: { type: 'integer', range: SAMPLE_RATES, defaultNote: MODELS_OWN, help: 'Resample to this many hertz' },
  normalize: {
    type: 'boolean',
    defaultNote: 'on',
    help: 'Rewrite numbers, abbreviations and Markdown as they are spoken',
    flag: { negated: 'Leave numbers, abbreviations and Markdown as they are' },
  },
  pronunciations: {
    type: 'respellings',
    help: 'Respell words as they sound, or give their IPA between slashes',
    flag: { name: 'pronounce' },
  },
  skipCode: { type: 'boolean', help: 'Leave out blocks of code' },
  pauses: {
    type: 'object',
    fields: {
      clause: pauseAfter('a clause', 0.15),
      sentence: pauseAfter('a sentence', 0.55),
      paragraph: pauseAfter('a paragraph', 0.9),
      heading: pauseAfter('a heading', 1.15),
    },
    help: 'The silence at each kind of cut',
    whenFalse: "Leave the model's own silences",
  },
  loudness: {
    type: 'number',
    range: [-50, -10],
    defaultNote: '-19',
    help: 'The level of the speech',
    whenFalse: "Leave the model's own level",
    flag: { value: 'LUFS' },
  },
  flushAfter: {
    type: 'number',
    range: [0, 60_000],
    default: 400,
    help: 'Speak a sentence when no text has followed its stop for this long',
    whenFalse: 'Wait for the text after each stop',
    flag: { value: 'MS' },
  },
  onProgress: { type: 'callback', help: 'Called as the speech advances through the text' },
  signal: WATCHING.signal,
}

/**
 * A model names those of these that it takes, in the addon's `info.options`.
 * @type {Options}
 */
const SPEAKING_BY_MODEL = {
  phonemes: { type: 'boolean', help: "The text is the model's own phoneme symbols" },
  reference: { type: 'object', fields: CLIP, help: 'Clone a voice for this call' },
  instruction: { type: 'text', help: 'Describe the voice or the delivery' },
  exaggeration: { type: 'number', range: [0, 10], defaultNote: MODELS_OWN, help: 'The intensity of emotion' },
  guidance: {
    type: 'number',
    range: [0, 100],
    defaultNote: MODELS_OWN,
    help: 'The strength of classifier-free guidance',
  },
  steps: {
    type: 'integer',
    range: [1, 100],
    defaultNote: MODELS_OWN,
    help: 'Solver steps; more are slower and cleaner',
  },
  topK: {
    type: 'integer',
    range: [0, 1_000_000],
    defaultNote: MODELS_OWN,
    help: 'Sample among this many likeliest tokens; 0 for all',
  },
  topP: {
    type: 'number',
    range: [0, 1],
    defaultNote: MODELS_OWN,
    help: 'Sample among the likeliest tokens up to this probability',
  },
  minP: {
    type: 'number',
    range: [0, 1],
    defaultNote: MODELS_OWN,
    help: "Leave out tokens under this share of the likeliest one's probability",
  },
  repetitionPenalty: {
    type: 'number',
    range: [0.1, 10],
    defaultNote: MODELS_OWN,
    help: 'Above 1, makes repeated tokens less likely',
  },
  depthTemperature: { type: 'number', range: [0, 10], help: "The temperature of Breeze's depth decoder alone" },
  depthTopK: { type: 'integer', range: [0, 1_000_000], help: "The top-k of Breeze's depth decoder alone" },
  depthTopP: { type: 'number', range: [0, 1], help: "The top-p of Breeze's depth decoder alone" },
  maxFrames: {
    type: 'integer',
    range: [1, 100_000],
    defaultNote: MODELS_OWN,
    help: 'The most frames for each piece of the text',
  },
  watermark: { type: 'booleanOrPath', defaultNote: 'on', help: "Chatterbox's watermark, or the file of its weights" },
  kanjiDictionary: {
    type: 'path',
    defaultNote: 'ipadic beside the model',
    help: "MeCab's IPAdic, to read Japanese kanji",
    flag: { value: 'FOLDER' },
  },
}

/** @type {Options} */
const SPEAKING = { ...SPEAKING_ALWAYS, ...SPEAKING_BY_MODEL }

/** @type {(declared: Options, names: readonly string[]) => Options} */
const only = (declared, names) => Object.fromEntries(names.map((name) => [name, declared[name]]))

/** Every model that converts voices takes these. */
const REVOICING_ALWAYS = {
  ...only(SPEAKING, ['voice', 'reference', 'pitch', 'volume', 'seed', 'temperature', 'sampleRate', 'loudness']),
  ...WATCHING,
}

/** @type {Options} Of `convertVoice`. */
const REVOICING = {
  ...REVOICING_ALWAYS,
  ...only(SPEAKING, ['steps', 'watermark']),
  keepAcoustic: {
    type: 'integer',
    range: [0, 2],
    defaultNote: '0',
    help: "How many more of each frame's codes Breeze keeps, for singing",
  },
}

/** @type {Options} */
const PLANNING = {
  ...LOADING,
  maxFrames: { ...SPEAKING.maxFrames, help: 'The frames of the longest piece' },
  concurrency: {
    type: 'integer',
    range: [1, limits.requests],
    defaultNote: '1',
    help: 'Requests that run side by side',
  },
}

/**
 * All the speech options of one model.
 * @param {readonly string[]} ownNames Those that it takes of `SPEAKING_BY_MODEL`.
 * @returns {Options}
 */
function speakingWith(ownNames) {
  return { ...SPEAKING_ALWAYS, ...only(SPEAKING_BY_MODEL, ownNames) }
}

/**
 * The same for `convertVoice`.
 * @param {readonly string[]} ownNames
 * @returns {Options}
 */
function revoicingWith(ownNames) {
  return { ...REVOICING_ALWAYS, ...only(REVOICING, ownNames) }
}

module.exports = {
  BUDGETING,
  CATALOGUING,
  CLIP,
  CLONING,
  CONVERTING,
  ENCODING,
  FETCHING,
  LOADING,
  LOCATING,
  PLANNING,
  PLAYING,
  PREPARING,
  QUANTIZING,
  REMOVING,
  REVOICING,
  SAMPLE_RATES,
  SPEAKING,
  SPEAKING_BY_MODEL,
  WATCHING,
  WAV,
  revoicingWith,
  speakingWith,
}
