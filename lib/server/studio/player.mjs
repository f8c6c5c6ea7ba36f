// Plays a streamed WAV file as it comes, and keeps it.

const HEADER_BYTES = 44
/** Seconds from a chunk's arrival to its start, if nothing is playing. */
const LEAD = 0.04

export class Player {
  #context
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #parts = []
  /** @type {Uint8Array<ArrayBuffer> | undefined} */
  #header
  /** The seconds received. */
  #length = 0
  /** @type {{ from: number, at: number }[]} Each unbroken run: where it starts in the audio, and on the clock. */
  #runs = []

  /** @param {number} sampleRate At any other, each chunk would be resampled by itself, and the joins would click. */
  constructor(sampleRate) {
    this.#context = new AudioContext({ sampleRate })
  }

  /** The seconds that have been heard. */
  get position() {
    const now = this.#context.currentTime - (this.#context.outputLatency || 0)
    const index = this.#runs.findLastIndex(({ at }) => at <= now)
    if (index < 0) return -Infinity
    const { from, at } = this.#runs[index]
    return Math.min(from + now - at, this.#runs[index + 1]?.from ?? this.#length)
  }

  get hasCaughtUp() {
    return this.position >= this.#length
  }

  /** @param {string} base64 Whole samples, after the header if it is the first. */
  add(base64) {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))
    const pcm = this.#header ? bytes : bytes.slice(HEADER_BYTES)
    this.#header ??= bytes.slice(0, HEADER_BYTES)
    if (pcm.length === 0) return
    this.#parts.push(pcm)

    const [context, samples] = [this.#context, Float32Array.from(new Int16Array(pcm.buffer), (value) => value / 32768)]
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: context.sampleRate })
    buffer.copyToChannel(samples, 0)
    let run = this.#runs.at(-1)
    if (!run || run.at + this.#length - run.from < context.currentTime) {
      const at = Math.round((context.currentTime + LEAD) * context.sampleRate) / context.sampleRate
      this.#runs.push((run = { from: this.#length, at }))
    }
    const source = new AudioBufferSourceNode(context, { buffer })
    source.connect(context.destination)
    source.start(run.at + this.#length - run.from)
    this.#length += buffer.duration
  }

  /** What has come, with the lengths that a stream's header could not know. */
  toFile() {
    const header = new DataView((this.#header ?? new Uint8Array(HEADER_BYTES)).slice().buffer)
    const bytes = this.#parts.reduce((sum, { length }) => sum + length, 0)
    header.setUint32(4, bytes + HEADER_BYTES - 8, true)
    header.setUint32(HEADER_BYTES - 4, bytes, true)
    return new Blob([header, ...this.#parts], { type: 'audio/wav' })
  }

  stop() {
    if (this.#context.state !== 'closed') void this.#context.close()
  }
}
