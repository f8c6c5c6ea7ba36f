// What src/binding exports. Strings named `options`, `reference` and `request` are JSON.

import type { ErrorCode, PreviewPiece, Progress, Word } from '../index'

export interface Chunk {
  sampleRate: number
  text: string
  words: Word[]
  warnings: string[]
  timings: [stage: string, milliseconds: number][]
}

export type Report = { chunks: [samples: number, Chunk][]; pieces: PreviewPiece[]; progress: Progress[] } & (
  | { state: 'ready' | 'midGraph' | 'needsText' }
  | { state: 'waiting' | 'awaitingTurn'; delay: number }
  | { state: 'done'; result: unknown }
  | { state: 'failed'; error: { code: ErrorCode; message: string } }
)

export interface NativeTask {
  step(done: () => void): void
  /** A {@link Report}. */
  report(): string
  readPayload(target: Uint8Array): void
  pushText(text: string, isLast: boolean): void
  cancel(): void
}

export interface NativeEngine {
  preload(): NativeTask
  speak(options: string, voice: Uint8Array, reference: string, clip: Uint8Array): NativeTask
  preview(options: string): NativeTask
  createVoice(reference: string, clip: Uint8Array): NativeTask
  trim(): NativeTask
  dispose(): NativeTask
}

export interface NativeFile {
  /** The first call makes the file, under a temporary name. */
  write(bytes: Uint8Array, position: number): NativeTask
  publish(): NativeTask
  discard(): void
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
  writeFile(path: string, bytes: Uint8Array): NativeTask
  draftFile(path: string): NativeFile
  /** `null` if no encoding has this WHATWG label. A byte-order mark overrides the label, and is removed. */
  textDecoder(label: string): NativeTextDecoder | null
  devices(): string
  modelNames(): string
  nativeMemory(): string
  adjustExternalMemory(bytes: number): void
}
