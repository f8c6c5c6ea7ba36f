// What src/binding exports. Strings named `options`, `pronunciations`, `reference`, `request` and `settings` are JSON.

import type { Caption, EngineInfo, ErrorCode, Mark, Phoneme, PreviewPiece, Progress, Word } from '../index'

/** `options` are only the model's own. The next four are for its scheduler. */
export type NativeInfo = EngineInfo & {
  places: number
  lanes: number
  lanesShareThreads: boolean
  rotates: boolean
  conversionOptions: string[] | null
}

export interface Chunk {
  sampleRate: number
  text: string
  words: Word[]
  phonemes: Phoneme[]
  marks: Mark[]
  captions: Caption[]
  /** It is only the silence before the next piece. */
  isPause: boolean
  warnings: string[]
  timings: [stage: string, milliseconds: number][]
}

export type Report = {
  chunks: [samples: number, Chunk][]
  pieces: PreviewPiece[]
  progress: Progress[]
  hasPlace: boolean
  /** It could work further ahead with more text. */
  wantsText: boolean
} & (
  | { state: 'ready' | 'midGraph' | 'inStep' | 'needsText' | 'needsPlace' }
  | { state: 'needsPhonemes'; question: { text: string; language: string } }
  | { state: 'waiting'; delay: number }
  | { state: 'done'; result: unknown }
  | { state: 'failed'; error: { code: ErrorCode; message: string } }
)

export interface NativeTask {
  step(done: () => void): void
  /** A {@link Report}. */
  report(): string
  /** Moves the next samples of the reported chunks into the bytes of a `Float32Array` that is still all zeros. */
  readSamples(zeros: Uint8Array): void
  readBytes(target: Uint8Array): void
  /** Whether the next slices may take a place. */
  offerPlace(isOffered: boolean): void
  pushText(text: string, isLast: boolean): void
  /** Has the text so far spoken without waiting for more. */
  flush(onlyASentence: boolean): void
  /** The IPA of the last report's question. */
  answer(ipa: string): void
  cancel(): void
}

export interface NativeEngine {
  preload(): NativeTask
  speak(options: string, pronunciations: string, voice: Uint8Array, reference: string, clip: Uint8Array): NativeTask
  preview(options: string, pronunciations: string): NativeTask
  createVoice(reference: string, clip: Uint8Array): NativeTask
  convertVoice(
    options: string,
    recording: string,
    sound: Uint8Array,
    voice: Uint8Array,
    reference: string,
    clip: Uint8Array,
  ): NativeTask
  trim(): NativeTask
  dispose(): NativeTask
}

export interface NativeFile {
  /** The first call makes the file, without its name. */
  write(bytes: Uint8Array, position: number): NativeTask
  publish(): NativeTask
  discard(): void
}

/** `samples` are the bytes of a `Float32Array`. The result of each task is bytes. */
export interface NativeEncoder {
  /** A `Result` of `{ frameBytes }`. */
  describe(): string
  push(samples: Uint8Array, isLast: boolean): NativeTask
  finalHeader(): NativeTask
  close(): void
}

export interface NativePlayer {
  /** It lasts until all has been heard. An empty name is the default device. */
  play(device: string): NativeTask
  push(samples: Uint8Array, sampleRate: number): void
  end(): void
  setPaused(isPaused: boolean): void
  position(): number
}

export interface NativeTextDecoder {
  /** `null` if the bytes are not valid in the encoding. */
  decode(bytes: Uint8Array, isLast: boolean): string | null
}

export interface Addon {
  initialize(folder: string, gpuFolders: string): void
  load(options: string): NativeTask
  takeEngine(load: NativeTask): NativeEngine
  plan(options: string): NativeTask
  runTool(request: string): NativeTask
  encoder(settings: string): NativeEncoder
  writeWav(settings: string, samples: Uint8Array, file: Uint8Array): void
  player(): NativePlayer
  draftFile(path: string): NativeFile
  /** `null` if no encoding has this WHATWG label. A byte-order mark overrides the label, and is removed. */
  textDecoder(label: string): NativeTextDecoder | null
  devices(): string
  modelNames(): string
  nativeMemory(): string
  adjustExternalMemory(bytes: number): void
}
