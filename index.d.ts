/** Why something failed. The message says what to do about it. */
export type ErrorCode =
  /** An argument or option is unknown, of the wrong type, out of range, or not one that this model takes. */
  | 'ERR_INVALID_OPTION'
  /** There is no such model, file or repository, or it is not cached and downloads are off. */
  | 'ERR_MODEL_NOT_FOUND'
  /** The file is damaged, or is not a model that this library runs. */
  | 'ERR_MODEL_INVALID'
  /** A reference clip or a saved voice cannot be used. */
  | 'ERR_INVALID_AUDIO'
  /** One of {@link limits}, or a limit of the model, was exceeded. */
  | 'ERR_LIMIT'
  /** There is not enough memory, on the host or the GPU. */
  | 'ERR_MEMORY_BUDGET'
  | 'ERR_DOWNLOAD'
  /** The addon, the device or the sound device cannot be used. */
  | 'ERR_DEVICE'
  /** eSpeak NG is not installed, failed or fell silent, or a `phonemizer` gave no IPA. */
  | 'ERR_PHONEMIZER'
  | 'ERR_DISPOSED'
  /** A file cannot be read or written. */
  | 'ERR_IO'
  /** A bug in this library, which was contained. */
  | 'ERR_INTERNAL'
  /** The work was cancelled. The error's `name` is `AbortError`. */
  | 'ABORT_ERR'

/** What every function here rejects with, apart from errors of your own callbacks and text streams. */
export class BreezeError extends Error {
  constructor(code: ErrorCode, message: string, options?: { cause?: unknown })
  name: 'BreezeError' | 'AbortError'
  code: ErrorCode
}

/** An `AbortSignal` of any host. */
export interface Signal {
  readonly aborted: boolean
  readonly reason?: unknown
  addEventListener(type: 'abort', listener: () => void): void
  removeEventListener(type: 'abort', listener: () => void): void
}

/** A path, or a `file:` URL. */
export type PathLike = string | { protocol: string; host: string; pathname: string }

export interface Progress {
  phase: 'download' | 'convert' | 'quantize'
  file: string
  /** Bytes done. */
  loaded: number
  /** Bytes in all; 0 while unknown. */
  total: number
}

export interface SpeechProgress {
  phase: 'speak'
  /** Characters of the text whose speech has been made. */
  loaded: number
  /** Characters in all; 0 while a text source has not ended. */
  total: number
}

export interface WatchOptions {
  /** If it throws, the work is aborted and rejects with that error. */
  onProgress?: ((progress: Progress) => void) | undefined
  /** Stops the work. No partial file is left; a download resumes next time. */
  signal?: Signal | undefined
}

/** Bytes, or a size such as `'800MB'` or `'1.5GiB'`. */
export type Amount = number | string

export interface BudgetOptions extends WatchOptions {
  /**
   * The most memory to take, above the process's level before the call. One amount is the host's. By default
   * `BREEZE_MEMORY_BUDGET`. A budget that cannot work fails at once with `ERR_MEMORY_BUDGET`, and names one that can.
   */
  memoryBudget?: Amount | { host?: Amount | undefined; gpu?: Amount | undefined } | undefined
}

export interface FetchOptions extends BudgetOptions {
  /**
   * Where downloads and conversions are kept. By default `BREEZE_CACHE_DIR`, or else the Hugging Face cache and the
   * platform's cache folder.
   */
  cacheDir?: PathLike | undefined
  /** Never use the network. `HF_HUB_OFFLINE=1` does the same. A cached model needs none in any case. */
  offline?: boolean | undefined
}

export type QuantizationType = 'f16' | 'q8_0' | 'q6_k' | 'q4_k' | 'q3_k' | 'q2_k'

export interface InspectOptions extends FetchOptions {
  /** The precision to convert to, once, in the cache. Each family has a default. */
  quantization?: QuantizationType | 'f32' | undefined
}

/**
 * - `standard`: everything stays in memory.
 * - `low_cpu_ram`: weights load when first used, and those that are read once for each piece leave the host's
 *   memory again.
 * - `low_gpu_vram`: idle weights leave a GPU's memory, and wait on the host.
 * - `all_on`: both; they wait in the file.
 */
export type MemoryMode = 'standard' | 'low_cpu_ram' | 'low_gpu_vram' | 'all_on'

export interface LoadOptions extends InspectOptions {
  /**
   * A name (`piper`, the default; `piper/en_GB-cori-high`; see the README for all), a hub repository (`owner/name`, or
   * `owner/name/file.gguf`), or the path of a GGUF file or of a checkpoint as its makers publish it.
   */
  model?: PathLike | undefined
  /** `auto` (the default) takes a GPU if one works, and else the CPU. `gpu` fails without one. Or a name from {@link devices}. */
  device?: 'auto' | 'cpu' | 'gpu' | (string & {}) | undefined
  /** The most CPU threads to use, from 1 to 256. By default the physical cores: up to 8 for one request, and 16 for two. The samples do not depend on it. */
  threads?: number | undefined
  /** In any letter case. By default `BREEZE_MEMORY_MODE`, or `standard`. The samples do not depend on it. */
  memoryMode?: MemoryMode | Uppercase<MemoryMode> | undefined
  /** `false` never pages weights to fit the available memory or a budget: the model fits whole, or fails. */
  sharding?: boolean | undefined
  /** Faster kernels on the CPU, which round more. Off by default. docs/performance.md has the gain and the cost. */
  fastMath?: boolean | undefined
  /** Slower kernels on the CPU, which compute in 32-bit floats, for comparing samples with another runtime's. Off by default. */
  exactMath?: boolean | undefined
  /**
   * Takes the place of the eSpeak NG program, which Piper and Kokoro need for most languages other than English. It is
   * given one clause and eSpeak NG's name for the language, such as `de` or `pt-br`, and gives IPA as eSpeak NG writes it.
   * If it throws, the request rejects with that error.
   */
  phonemizer?: ((text: string, language: string) => string | Promise<string>) | undefined
}

export interface PlanOptions extends LoadOptions {
  /** The frames of the longest piece, for a model that takes that option. By default the model's limit. */
  maxFrames?: number | undefined
  /** Requests at once. Those that do not fit in a budget side by side wait. By default 1. */
  concurrency?: number | undefined
}

export interface Plan {
  mode: MemoryMode
  /** Above the process's level before loading, while speaking the longest piece. A GPU's driver is not counted. */
  peakHostBytes: number
  /** On CUDA with no budget, a long text makes several pieces at once and can take more. */
  peakGpuBytes: number
  /** The limits that it keeps to, in bytes: yours, or what is available if the model needs more. `null` for none. */
  budget: { host: number | null; gpu: number | null }
  /** A shard that is not resident is in memory only while it runs. A GPU with too little room may leave some to the CPU. */
  shards: { name: string; bytes: number; device: string; resident: boolean }[]
}

export interface ModelInfo {
  /** Such as `piper`. */
  readonly family: string
  /** Of the model, in hertz. */
  readonly sampleRate: number
  /** What `voice` takes by name. The first is the default. */
  readonly voices: readonly string[]
  /** What `language` takes. */
  readonly languages: readonly string[]
  /** The terms of the weights, which are not this package's. */
  readonly license: string
  /** The names of the {@link SpeechOptions} that this model takes. */
  readonly options: readonly string[]
}

export interface EngineInfo extends ModelInfo {
  /** A name from {@link devices}. */
  readonly device: string
  /** Fewer than were asked for, if the system refused some. */
  readonly threads: number
  readonly memoryMode: MemoryMode
}

/** Chatterbox also takes `steps` and `watermark`, and Breeze `keepAcoustic`. */
export interface ConvertVoiceOptions extends Pick<
  SpeechOptions,
  | 'voice'
  | 'reference'
  | 'pitch'
  | 'volume'
  | 'seed'
  | 'temperature'
  | 'sampleRate'
  | 'loudness'
  | 'steps'
  | 'watermark'
  | 'signal'
> {
  /** How many more of each frame's codes Breeze keeps, from 0 to 2. They keep the melody, and some of the old voice. */
  keepAcoustic?: number | undefined
  /** Here it counts milliseconds of the recording. */
  onProgress?: ((progress: SpeechProgress) => void) | undefined
}

/** A recording: of a voice to clone, or of speech to convert. */
export interface Reference {
  /**
   * A WAV, MP3, FLAC, Vorbis, Opus or M4A file, by path or as bytes; or mono samples from -1 to 1, alone or with their
   * rate, as in an {@link Audio}.
   */
  audio: PathLike | Uint8Array | ArrayBuffer | Float32Array | { samples: Float32Array; sampleRate: number }
  /** What is said in it, for the models that need to know. */
  text?: string | undefined
  /** The rate of a bare `Float32Array`. By default the model's. */
  sampleRate?: number | undefined
}

/** In seconds, from 0 to 10, and divided by `speed`. A `<break>` takes the place of any of them. */
export interface Pauses {
  /** By default 0.15, where a sentence is cut at a comma. If you set it, a sentence is cut at every comma. */
  clause?: number | undefined
  /** By default 0.55. It also follows a list item or a line that stands alone. */
  sentence?: number | undefined
  /** By default 0.9, or `sentence` if that is longer. */
  paragraph?: number | undefined
  /** By default 1.15, or `paragraph` if that is longer. */
  heading?: number | undefined
}

/** An option that is not in `engine.info.options` is an error. */
export interface SpeechOptions {
  /**
   * A name from `engine.info.voices`, the path of a voice file, a cloned {@link Voice}, or where the model can blend,
   * names with their weights: `{ af_heart: 2, af_bella: 1 }`.
   */
  voice?: PathLike | Voice | Record<string, number> | undefined
  /** One of `engine.info.languages`. By default the voice's own, or where a model has several, the one that the text shows. */
  language?: string | undefined
  /** From 0.1 to 10; at 2 the speech takes half the time, at the same pitch. */
  speed?: number | undefined
  /** In semitones, from -12 to 12. The speech takes the same time. */
  pitch?: number | undefined
  /** In decibels on top of `loudness`, from -60 to 20. */
  volume?: number | undefined
  /** A whole number from 0. The same seed gives the same samples on the same device. By default a new one each time. */
  seed?: number | undefined
  /** How much randomness, from 0 to 10. At 0 there is none in any model. */
  temperature?: number | undefined
  /** Resamples the output, to between 8000 and 192000 Hz. */
  sampleRate?: number | undefined
  signal?: Signal | undefined
  /** Called as each piece starts, and at the end. If it throws, the request is aborted and rejects with that error. */
  onProgress?: ((progress: SpeechProgress) => void) | undefined
  /**
   * `false` skips all rewriting of the text, and keeps text within the model's limit as one piece. Like `phonemes`, it
   * turns `pauses` and `loudness` off unless you set them.
   */
  normalize?: boolean | undefined
  /** The text is the model's own phoneme symbols, spoken as one piece. */
  phonemes?: boolean | undefined
  /** For whole words or phrases: a respelling, `{ Siobhan: 'shiv awn' }`, or IPA between slashes, `'/ʃɪˈvɔːn/'`. */
  pronunciations?: Record<string, string> | undefined
  /** Leaves out fenced code blocks and `<pre>` elements. */
  skipCode?: boolean | undefined
  /** The silence that the listener hears at each kind of cut. `false` leaves the model's own. */
  pauses?: Pauses | boolean | undefined
  /** The level of the speech in LUFS, from -50 to -10. By default -19. `false` leaves the model's own. */
  loudness?: number | boolean | undefined
  /**
   * When a text source has given nothing for this many milliseconds after a stop, that sentence is spoken. By default
   * 400. `false` waits for more text.
   */
  flushAfter?: number | boolean | undefined
  /** Solver steps, from 1 to 100. More are slower and cleaner. */
  steps?: number | undefined
  /** Samples among this many likeliest tokens; 0 for all. */
  topK?: number | undefined
  /** Samples among the likeliest tokens that add up to this probability. */
  topP?: number | undefined
  /** For Breeze's depth decoder alone, which otherwise follows `temperature`. */
  depthTemperature?: number | undefined
  /** For Breeze's depth decoder alone, which otherwise follows `topK`. */
  depthTopK?: number | undefined
  /** For Breeze's depth decoder alone, which otherwise follows `topP`. */
  depthTopP?: number | undefined
  /** Leaves out tokens under this share of the likeliest one's probability. */
  minP?: number | undefined
  /** Above 1, makes tokens that were already generated less likely. */
  repetitionPenalty?: number | undefined
  /** The strength of classifier-free guidance. */
  guidance?: number | undefined
  /** The intensity of emotion. */
  exaggeration?: number | undefined
  /** Describes the voice or the delivery in words. */
  instruction?: string | undefined
  /** Clones a voice for this call. {@link Engine.createVoice} does the work once for many. */
  reference?: Reference | undefined
  /** The most frames for each piece of the text. Reaching it gives a warning. */
  maxFrames?: number | undefined
  /**
   * Chatterbox marks its speech as synthetic with Resemble AI's Perth watermark, whose weights are downloaded once.
   * `false` turns it off. A path names those weights, `perth_net_250000.pth.tar`.
   */
  watermark?: boolean | PathLike | undefined
  /** A folder with MeCab's IPAdic, by which Chatterbox Multilingual reads kanji. By default `ipadic` beside the model. */
  kanjiDictionary?: PathLike | undefined
}

/** A written word, or an expression that is read as a whole, such as `$5 million`. */
export interface Word {
  /** As written. */
  text: string
  /** Seconds from the start of the utterance, in a stream too. */
  start: number
  end: number
  /** Its place in the whole text: `text.slice(from, to)`. */
  from: number
  to: number
}

/** One of the model's own symbols, a mark of stress or length too. Spaces and punctuation are left out. */
export interface Phoneme {
  symbol: string
  /** Seconds from the start of the utterance, in a stream too. */
  start: number
  end: number
}

/** A `<mark>` of SSML. */
export interface Mark {
  name: string
  /** Seconds from the start of the utterance. Inside a sentence it is an estimate if the model has no durations. */
  time: number
}

/** A sentence, or whatever the model spoke in one go. */
export interface Caption {
  /** As a reader would see it: as written, but without markup. */
  text: string
  /** Seconds from the start of the utterance. */
  start: number
}

/** A {@link Word} in a preview. */
export interface PreviewWord extends Pick<Word, 'text' | 'from' | 'to'> {
  /** What it is rewritten as: `five dollars` for `$5`. */
  spoken: string
  /** Its part of the piece's `phonemes`. */
  phonemes: string
}

/** What the model is given in one go: normally a sentence. */
export interface PreviewPiece {
  /** Your text that it stands for. The texts of all pieces, joined, are the whole text. */
  text: string
  /** The words to say, without markup and with numbers written out. Empty if the piece is silent. */
  spoken: string
  /** What the model reads, in its own phoneme symbols. Empty where it reads letters. */
  phonemes: string
  /** What the model reads, after its own rewriting, such as kanji to kana. Empty where it reads phonemes. */
  letters: string
  /** One of `engine.info.languages`, or `und` where the model tells the language by itself. */
  language: string
  /** What ends it. `word` means a cut with no punctuation, `sentence` also ends an item or a line, and `paragraph` the text. */
  cut: 'word' | 'clause' | 'sentence' | 'paragraph' | 'heading' | 'pause'
  /** Seconds of silence between it and the next piece. The last piece has none but that of a `<break>`. */
  pause: number
  words: PreviewWord[]
  /** Whatever would not be spoken as written. */
  warnings: string[]
}

export interface WavOptions {
  /** 16 (the default) for integers, clipped at full scale; 32 for the exact floats. */
  bitDepth?: 16 | 32 | undefined
}

/** `pcm`, `mulaw` and `alaw` are bare samples, the last two at 8 kHz. `opus` is in Ogg, and `aac` in ADTS frames. */
export type AudioFormat = 'wav' | 'pcm' | 'mulaw' | 'alaw' | 'mp3' | 'opus' | 'flac' | 'aac' | 'm4a'

/** An option that the format does not have is an error. `bitDepth` is for `wav` and `pcm`. */
export interface EncodeOptions extends WavOptions {
  /** By default `wav`, or for a file what its extension says. */
  format?: AudioFormat | undefined
  /** By default the audio's own, or the nearest above it that the format has. */
  sampleRate?: number | undefined
  /** In bits a second, from 8000 to 320000, for `mp3`, `opus`, `aac` and `m4a`. By default 32000 for Opus, and else about 64000. */
  bitrate?: number | undefined
  /** For `pcm`, `mulaw` and `alaw`: each part of a stream is one frame of this many milliseconds. The last is padded. */
  frameMs?: number | undefined
  signal?: Signal | undefined
}

// The web's APIs want arrays over a plain `ArrayBuffer`. TypeScript before 5.7 cannot parse `Uint8Array<ArrayBuffer>`,
// and in every version a slice has the right type.

/** A `Uint8Array` whose buffer is not shared. */
export type Bytes = ReturnType<Uint8Array['slice']>

/** A `Float32Array` whose buffer is not shared. */
export type Samples = ReturnType<Float32Array['slice']>

/** Mono samples from -1 to 1, as an {@link Audio} has them. */
export interface Sound {
  samples: Float32Array
  sampleRate: number
}

/** One {@link Audio}, or chunks such as {@link Engine.stream} gives. */
export type AudioSource = Sound | Iterable<Sound> | AsyncIterable<Sound>

/** The fields of an {@link Audio}. Without `captions`, all of `text` is one. */
export interface AudioParts extends Sound {
  start?: number | undefined
  text?: string | undefined
  from?: number | undefined
  words?: Word[] | undefined
  phonemes?: Phoneme[] | undefined
  marks?: Mark[] | undefined
  captions?: Caption[] | undefined
  warnings?: string[] | undefined
  timings?: Record<string, number> | undefined
}

/** Speech: a whole utterance, or one chunk of a stream. */
export class Audio {
  constructor(parts: AudioParts)
  /**
   * Joins utterances, or the chunks of one, which must have the same sample rate. Times and places in the text move along.
   * A space parts the texts of two utterances.
   */
  static concat(list: Iterable<AudioParts>): Audio
  /** Mono, nominally from -1 to 1. */
  samples: Samples
  sampleRate: number
  /** In seconds. */
  duration: number
  /** Of a chunk: the seconds of its stream that came before it. */
  start: number
  /** Your text whose speech starts here. In a stream, a sentence's first chunk has its text, words and phonemes. */
  text: string
  /** Of a chunk: the place of its `text` in the whole text. */
  from: number
  /** Empty if the model has no durations. */
  words: Word[]
  /** For lip sync. Empty if the model has no durations. */
  phonemes: Phoneme[]
  marks: Mark[]
  /** Those that start here. Every model gives them. */
  captions: Caption[]
  /** Whatever was not spoken as written, such as a character that the voice cannot say. */
  warnings: string[]
  /** Milliseconds of work by stage. `synthesize` adds `total`, which includes waiting. */
  timings: Record<string, number>
  /** The bytes of a WAV file, in a `Buffer`. */
  toWav(options?: WavOptions): Bytes
  /** The bytes of a file in that format, in a `Buffer`. The work is done off this thread. */
  encode(format: AudioFormat, options?: Omit<EncodeOptions, 'format'>): Promise<Bytes>
  /** Writes a file in the format of its extension, or as WAV if that names none: all of it, or nothing. */
  save(path: PathLike, options?: EncodeOptions): Promise<void>
  /** SubRip (the default) or WebVTT. A long sentence is several cues, which break at punctuation where there is some. */
  toSubtitles(format?: 'srt' | 'vtt'): string
}

/** Encodes audio as it comes, into `Buffer`s. Leaving the loop stops the source. */
export function encode(audio: AudioSource, options?: EncodeOptions): AsyncGenerator<Bytes, void, undefined>

/** Like {@link Audio.save}, for a stream too, which is never all in memory. */
export function save(audio: AudioSource, path: PathLike, options?: EncodeOptions): Promise<void>

export interface PlayOptions {
  /** A name from {@link soundDevices}. By default the system's choice. */
  device?: string | undefined
  /** Silences it at once, and stops the source. */
  signal?: Signal | undefined
}

/** It settles once all has been heard. */
export interface Playback extends Promise<void> {
  pause(): void
  resume(): void
  /** The seconds of the audio that have been heard. */
  readonly position: number
}

/** Plays on the speakers, from the first chunk on. With no sound device it rejects with `ERR_DEVICE`. */
export function play(audio: AudioSource, options?: PlayOptions): Playback

export interface SoundDevice {
  name: string
  isDefault: boolean
}

/** What {@link play} can play on. */
export function soundDevices(): Promise<SoundDevice[]>

/** A cloned voice. It holds no native memory, and works with any engine of the model that made it. */
export class Voice {
  /** From the bytes of a saved voice. */
  constructor(bytes: Uint8Array)
  /** The bytes that {@link save} writes. */
  toBytes(): Bytes
  /** The file's path then works as `voice`. */
  save(path: PathLike): Promise<void>
}

/** A text source yields this to have all that it has given spoken now, as before a tool call. */
export const FLUSH: unique symbol

/** `null` and `undefined` are passed over. */
export type TextToken = string | typeof FLUSH | null | undefined

/** A whole text, or its parts as they come, such as a language model's tokens. */
export type TextSource = string | AsyncIterable<TextToken> | Iterable<TextToken>

declare global {
  interface SymbolConstructor {
    readonly asyncDispose: unique symbol
  }
}

/** One model on one device. Calls may overlap: the most urgent goes first, and all give the same samples as if made one by one. */
export class Engine {
  private constructor()
  /** Downloads and converts the model if it is not in the cache, and opens it. */
  static load(model?: PathLike | LoadOptions): Promise<Engine>
  /** What {@link load} would keep in memory, from a dry run that reads no weights. The model is fetched if need be. */
  static plan(model?: PathLike | PlanOptions): Promise<Plan>
  readonly info: EngineInfo
  /** Speaks a text of any number of sentences. Text with nothing to say gives zero samples. */
  synthesize(text: string, options?: SpeechOptions): Promise<Audio>
  /**
   * Speaks in chunks, which joined are the samples of {@link synthesize}. Work starts with the first chunk that is asked
   * for and stays one ahead; leaving the loop cancels the rest. A chunk that only carries warnings or marks has no samples.
   */
  stream(text: TextSource, options?: SpeechOptions): AsyncGenerator<Audio, void, undefined>
  /**
   * What {@link synthesize} would give the model, without running it. Options that change only the sound are checked
   * and have no effect.
   */
  preview(text: string, options?: SpeechOptions): Promise<PreviewPiece[]>
  /** Clones a voice, where the model can. */
  createVoice(reference: Reference & { signal?: Signal | undefined }): Promise<Voice>
  /** Says a recording again in another voice, with the same timing, where the model can. */
  convertVoice(recording: Reference, options?: ConvertVoiceOptions): Promise<Audio>
  /** Aborts every unfinished request, and every stream that has not been read yet. The engine stays usable. */
  cancel(): void
  /** Frees caches and working memory, and keeps the weights. */
  trim(): Promise<void>
  /** Frees everything. Unfinished and later requests reject with `ERR_DISPOSED`. It may be called again. */
  dispose(): Promise<void>
  [Symbol.asyncDispose](): Promise<void>
}

export interface ConvertOptions extends FetchOptions {
  /** The type of the large matrices. Each family has a default, and keeps what is sensitive in F32. */
  dtype?: 'f16' | 'f32' | undefined
}

/** Converts a checkpoint (a path, a name or a hub repository) to one GGUF file. On failure `output` is untouched. */
export function convert(source: PathLike, output: PathLike, options?: ConvertOptions): Promise<{ warnings: string[] }>

export interface QuantizeOptions extends BudgetOptions {
  /** By default `q8_0`. */
  type?: QuantizationType | undefined
  /** Another type for the depth decoder, where the model has one. */
  depth?: QuantizationType | undefined
}

/** Writes a smaller copy of a GGUF file. On failure `output` is untouched. */
export function quantize(input: PathLike, output: PathLike, options?: QuantizeOptions): Promise<{ warnings: string[] }>

export interface Inspection {
  /** The GGUF file. */
  path: string
  bytes: number
  info: ModelInfo
  /** `types` gives the bytes of each tensor type. */
  stages: { name: string; tensors: number; parameters: number; bytes: number; types: Record<string, number> }[]
}

/** Downloads and converts a model as {@link Engine.load} would, checks it, and describes it without loading its weights. */
export function inspect(model: PathLike, options?: InspectOptions): Promise<Inspection>

/**
 * Like {@link inspect}, but it fetches all that the model needs offline, such as Kokoro's voices, and repairs a damaged
 * cache. `warnings` names any optional file that could not be had.
 */
export function pull(model: PathLike, options?: InspectOptions): Promise<Inspection & { warnings: string[] }>

export interface CacheOptions {
  /** As in {@link FetchOptions}. */
  cacheDir?: PathLike | undefined
  signal?: Signal | undefined
}

export interface CatalogOptions extends CacheOptions {
  /** Only the voices of this language, such as `de` or `pt-BR`. */
  language?: string | undefined
  /** Never use the network. Of Piper's voices, only those that the cache knows of are then listed. */
  offline?: boolean | undefined
}

/** One voice in one language. What is not known is `null`. */
export interface CatalogEntry {
  /** What {@link Engine.load} takes. */
  model: string
  /** What the `voice` option takes. `null` for a model without named voices. */
  voice: string | null
  language: string
  gender: 'female' | 'male' | null
  /** Of the model's download. */
  bytes: number | null
  /** The terms of the weights, or for Piper those of the voice's data set, as its model card gives them. */
  license: string | null
  /** Whether it speaks with no download. */
  cached: boolean
}

/** Every named model's voices. It downloads Piper's list and model cards once, and no weights. */
export function catalog(options?: CatalogOptions): Promise<CatalogEntry[]>

export interface CachedModel {
  /** Its name or repository. For a model on disk, the path of its largest file. */
  model: string
  /** All that the cache holds of it. */
  bytes: number
  /** The part of that which `originalsOnly` would remove. */
  originalBytes: number
  /** The paths of its GGUF files, one for each precision. */
  conversions: string[]
}

export interface RemoveOptions extends CacheOptions {
  /** Removes only the downloads that it was converted from. It still loads, offline too, at the precisions that it has. */
  originalsOnly?: boolean | undefined
}

/** The downloads and conversions on this machine. */
export const cache: {
  list(options?: CacheOptions): Promise<CachedModel[]>
  /** Gives the bytes that were freed. It never removes a file of yours, or one that another cached model needs. */
  remove(model: PathLike, options?: RemoveOptions): Promise<{ bytes: number }>
}

export interface Device {
  /** What the `device` option takes, such as `CPU` or `CUDA0`. */
  name: string
  type: 'cpu' | 'gpu'
  /** Such as `CUDA` or `Vulkan`. */
  backend: string
  description: string
  freeBytes: number
  totalBytes: number
}

/** The CPU, then the GPUs. With a GPU module installed, the first call waits for its driver. */
export function devices(): Device[]

export interface NativeMemory {
  /** Live engines. */
  engines: number
  /** Buffers cached for threads. */
  threadCaches: number
  /** Held for weights, graphs, state and caches, on the host and on GPUs. */
  bytes: number
}

/** What this library holds in the whole process. All are zero once every engine is disposed. */
export function nativeMemory(): NativeMemory

/** Beyond these, a call fails with `ERR_LIMIT`. */
export const limits: {
  /** For `synthesize`: about two hours of speech, all held in memory. */
  readonly synthesizeCharacters: number
  /** The most that `synthesize` may make, pauses included: 1.2 GB, or 3.8 hours at 22,050 Hz. */
  readonly synthesizeSamples: number
  /** For each string given to `stream`. A stream as a whole has no limit. */
  readonly streamCharacters: number
  readonly previewCharacters: number
  /** For a string in an option. */
  readonly optionCharacters: number
  readonly pronunciations: number
  /** For any reference clip. A model may want less. */
  readonly clipSeconds: number
  readonly clipBytes: number
  /** For `convertVoice`. */
  readonly recordingSeconds: number
  /** Unfinished requests on one engine. */
  readonly requests: number
}
