'use strict'

const HEADER_BYTES = 44
/** Encoding this many takes a millisecond or two. */
const SAMPLES_PER_PART = 2 ** 17

/**
 * Little-endian 16-bit samples. Anything beyond full scale is clipped.
 * @param {Float32Array} samples
 */
function encodePcm16(samples) {
  const pcm = new Int16Array(samples.length)
  for (let index = 0; index < samples.length; index++) {
    pcm[index] = Math.max(-32768, Math.min(32767, Math.round(samples[index] * 32768)))
  }
  return new Uint8Array(pcm.buffer)
}

/**
 * The header of a mono file: 16-bit integers, or 32-bit floats.
 * @param {number} sampleCount
 * @param {number} sampleRate
 * @param {16 | 32} bitDepth
 */
function wavHeader(sampleCount, sampleRate, bitDepth) {
  const header = new Uint8Array(HEADER_BYTES)
  const view = new DataView(header.buffer)
  const sampleBytes = bitDepth / 8
  // Readers take the largest length to mean "to the end of the file".
  const length = (/** @type {number} */ extra) => Math.min(sampleCount * sampleBytes + extra, 0xffffffff)
  header.set(Array.from('RIFF....WAVEfmt ....................data', (letter) => letter.charCodeAt(0)))
  view.setUint32(4, length(HEADER_BYTES - 8), true)
  view.setUint32(16, 16, true)
  view.setUint16(20, bitDepth === 16 ? 1 : 3, true)
  view.setUint16(22, 1, true)
  view.setUint32(24, sampleRate, true)
  view.setUint32(28, sampleRate * sampleBytes, true)
  view.setUint16(32, sampleBytes, true)
  view.setUint16(34, bitDepth, true)
  view.setUint32(40, length(0), true)
  return header
}

/**
 * A file, part by part.
 * @param {Float32Array} samples
 * @param {number} sampleRate
 * @param {16 | 32} bitDepth
 */
function* wavParts(samples, sampleRate, bitDepth) {
  yield wavHeader(samples.length, sampleRate, bitDepth)
  for (let start = 0; start < samples.length; start += SAMPLES_PER_PART) {
    const part = samples.subarray(start, start + SAMPLES_PER_PART)
    yield bitDepth === 16 ? encodePcm16(part) : new Uint8Array(part.buffer, part.byteOffset, part.byteLength)
  }
}

/** @type {(...parameters: Parameters<typeof wavParts>) => Buffer} */
function encodeWav(samples, sampleRate, bitDepth) {
  const file = Buffer.alloc(HEADER_BYTES + (samples.length * bitDepth) / 8)
  let position = 0
  for (const part of wavParts(samples, sampleRate, bitDepth)) {
    file.set(part, position)
    position += part.length
  }
  return file
}

module.exports = { encodePcm16, encodeWav, wavHeader, wavParts }
