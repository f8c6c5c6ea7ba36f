import type { Engine, Signal, SpeechOptions } from './index'

type Json = null | string | number | boolean | Json[] | { [key: string]: Json }

export type Warning = { type: 'unsupported'; feature: string } | { type: 'other'; message: string }

export interface CallOptions {
  text: string
  voice?: string | undefined
  /** One of the library's formats. By default `mp3`. */
  outputFormat?: string | undefined
  instructions?: string | undefined
  speed?: number | undefined
  language?: string | undefined
  /** Under `breeze`, any of the engine's speech options. */
  providerOptions?: Record<string, object> | undefined
  abortSignal?: Signal | undefined
}

export interface StreamOptions extends Omit<CallOptions, 'text' | 'outputFormat'> {
  /** A `ReadableStream` of `{ type: 'text', text }`. */
  text: object
  /** By default `audio/pcm` at the model's rate. */
  outputFormat?: { type: string; rate?: number | undefined } | undefined
}

/** What `generateSpeech` and `streamSpeech` take as their `model`. */
export interface SpeechModel {
  readonly specificationVersion: 'v3'
  readonly provider: string
  readonly modelId: string
  doGenerate(options: CallOptions): Promise<{
    audio: Uint8Array
    warnings: Warning[]
    response: { timestamp: Date; modelId: string }
    /** Under `breeze`: `words`, `duration` and `sampleRate`. */
    providerMetadata: Record<string, Record<string, Json>>
  }>
  doStream(options: StreamOptions): Promise<{ stream: any; response: { timestamp: Date; modelId: string } }>
}

/** An engine as a speech model for the AI SDK, from its version 6. `defaults` hold for every call. */
export function speech(engine: Engine, defaults?: SpeechOptions): SpeechModel
