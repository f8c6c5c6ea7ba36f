// What src/binding exports. Strings named `options`, `reference` and `request` are JSON.

import type { ErrorCode, Progress, Word } from '../index'

export interface Chunk {
  sampleRate: number
  text: string
  words: Word[]
  warnings: string[]
  timings: [stage: string, milliseconds: number][]
}

export type Report = { chunks: [samples: number, Chunk][]; progress: Progress[] } & (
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
  createVoice(reference: string, clip: Uint8Array): NativeTask
  trim(): NativeTask
  dispose(): NativeTask
}

export interface Addon {
  initialize(folder: string, gpuFolders: string): void
  load(options: string): NativeTask
  takeEngine(load: NativeTask): NativeEngine
  plan(options: string): NativeTask
  runTool(request: string): NativeTask
  writeFile(path: string, bytes: Uint8Array): NativeTask
  devices(): string
  modelNames(): string
  nativeMemory(): string
  adjustExternalMemory(bytes: number): void
}
