'use strict'
// What ffmpeg makes of our audio, as a decoder and a meter that owe nothing to the engine.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

/** @import { Sound } from '../index' */

const hasFfmpeg = () => spawnSync('ffmpeg', ['-version']).status === 0

/**
 * @param {string} program
 * @param {string[]} parameters
 * @param {Uint8Array} [input]
 */
function run(program, parameters, input) {
  const { stdout, stderr, status, error } = spawnSync(program, parameters, { input, maxBuffer: 2 ** 30 })
  if (status !== 0) throw new Error(`${program} failed: ${stderr?.toString() || error?.message}`)
  return { stdout, stderr: stderr.toString() }
}

/**
 * @param {Sound} sound
 * @returns {{ loudness: number, truePeak: number }} In LUFS and dB.
 */
function meter({ samples, sampleRate }) {
  const source = ['-f', 'f32le', '-ar', String(sampleRate), '-ac', '1', '-i', '-']
  const { stderr } = run(
    'ffmpeg',
    ['-nostats', ...source, '-af', 'ebur128=peak=true:framelog=verbose', '-f', 'null', '-'],
    new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength),
  )
  const summary = stderr.slice(stderr.lastIndexOf('Summary'))
  const [loudness, truePeak] = [/I: +(\S+)/, /Peak: +(\S+)/].map((pattern) => Number(pattern.exec(summary)?.[1]))
  return { loudness, truePeak }
}

/**
 * The bytes go through a file with no extension, so that ffmpeg tells the format by their content.
 * @param {Uint8Array} bytes
 * @param {{ format?: string, rawRate?: number, to: number }} options The first two matter only for bare samples.
 * @returns {Sound & { complaints: string }}
 */
function decode(bytes, { format = '', rawRate, to }) {
  const raw = { pcm: ['s16le', rawRate], mulaw: ['mulaw', 8000], alaw: ['alaw', 8000] }[format]
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-decode-'))
  try {
    const file = path.join(folder, 'audio')
    fs.writeFileSync(file, bytes)
    const source = [...(raw ? ['-f', `${raw[0]}`, '-ar', `${raw[1]}`] : []), '-err_detect', 'crccheck+bitstream+buffer']
    const { stdout, stderr } = run('ffmpeg', [
      '-v',
      'warning',
      ...source,
      '-i',
      file,
      '-ar',
      `${to}`,
      '-f',
      'f32le',
      '-',
    ])
    // It says these of any stream that cannot state its length or its channels, its own too.
    const complaints = stderr.replace(
      /^.*(Estimating duration|Guessed Channel|Ignoring maximum wav data size).*\n/gm,
      '',
    )
    return { samples: new Float32Array(Uint8Array.from(stdout).buffer), sampleRate: to, complaints }
  } finally {
    fs.rmSync(folder, { recursive: true })
  }
}

/**
 * ffprobe's `format`, `streams` and `chapters`.
 * @param {string} file
 */
function probe(file) {
  const sections = ['-show_format', '-show_streams', '-show_chapters']
  return JSON.parse(run('ffprobe', ['-v', 'error', '-of', 'json', ...sections, file]).stdout.toString())
}

module.exports = { decode, hasFfmpeg, meter, probe }
