import type { LoadOptions, ModelInfo, SpeechOptions, PathLike } from './index'

/** A request that has ended. It never holds a user's text. */
export interface LogEntry {
  /** Such as `/v1/audio/speech`, or `wyoming`. A path that the server does not have is `other`. */
  route: string
  /** `ok`, `cancelled`, or the `code` of the error that the client got. */
  outcome: string
  model?: string | undefined
  /** The length of the text. */
  characters?: number | undefined
  /** The length of the audio that was made. */
  seconds?: number | undefined
  /** The seconds until its first audio. */
  firstAudio?: number | undefined
  /** Of a failure that the operator can mend: what the client was not told, such as a path. */
  detail?: string | undefined
}

/** The load options hold for every model, and `memoryBudget` for all of them together. `signal` stops only the start. */
export interface ServeOptions extends Omit<LoadOptions, 'model'>, Pick<SpeechOptions, 'watermark' | 'kanjiDictionary'> {
  /** Each as `Engine.load` takes it, or as `NAME=MODEL`. The first is the default. By default `['piper']`. */
  models?: readonly PathLike[] | undefined
  /** By default `127.0.0.1`. An address that other machines reach needs `apiKey` or `allowKeyless`. */
  host?: string | undefined
  /** By default 8880. 0 takes a free one. */
  port?: number | undefined
  /** A port for Wyoming, the protocol of Home Assistant. It has no keys. */
  wyoming?: number | undefined
  /** What clients must send as their bearer token. By default `BREEZE_API_KEY`. */
  apiKey?: string | undefined
  /** Lets other machines in without a key: by Wyoming, and by HTTP unless there is an `apiKey`. */
  allowKeyless?: boolean | undefined
  /** More names that a `Host` header may have, or `*`. */
  allowHosts?: readonly string[] | undefined
  /** The sites whose pages may call the server, such as `https://example.com`, or `*`. */
  allowOrigins?: readonly string[] | undefined
  /** The folder of cloned voices. Without one, none can be added. */
  voices?: PathLike | undefined
  /** Other names for voices, each as `NAME=VOICE`. */
  aliases?: readonly string[] | undefined
  /** Seconds after which an idle model is freed. By default 300. `false` keeps it. */
  idleTimeout?: number | boolean | undefined
  /** Seconds to wait for a client that stalls, for memory, and in `close` for unfinished requests. By default 60. */
  timeout?: number | undefined
  /** Of one request's text. By default 20,000. */
  maxCharacters?: number | undefined
  /** Of one request's audio. By default 3,600. */
  maxSeconds?: number | undefined
  /** By default 25 million. */
  maxUploadBytes?: number | undefined
  /** Unfinished requests of all protocols. By default 64. */
  maxRequests?: number | undefined
  /** By default 256. */
  maxConnections?: number | undefined
  /** Called as each request for speech ends, and for each that is refused. */
  onLog?: ((entry: LogEntry) => void) | undefined
}

export interface SpeechServer {
  /** Such as `http://127.0.0.1:8880`, where the studio is. OpenAI's clients take it with `/v1` added. */
  readonly url: string
  /** Such as `tcp://127.0.0.1:10200`. */
  readonly wyomingUrl: string | undefined
  readonly models: readonly { id: string; info: ModelInfo }[]
  /** Stops listening, lets unfinished requests end for up to `timeout` seconds, and frees everything. */
  close(): Promise<void>
  [Symbol.asyncDispose](): Promise<void>
}

/** Fetches every model, loads the first, and listens. */
export function serve(options?: ServeOptions): Promise<SpeechServer>
