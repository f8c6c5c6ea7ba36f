'use strict'
// Shows that an audiobook's memory does not grow with its length, and that ffprobe finds its chapters where they were put.
//
//   npm run bench:audiobook

const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const format = require('../lib/cli/format')
const { probe } = require('../quality/ffmpeg')
const { SENTENCES } = require('../quality/listening')
const { root } = require('../scripts/run')

const MOST_GROWTH = 1.1
/** In the default voice, about. */
const SENTENCES_PER_MINUTE = 15

/**
 * In a fresh process.
 * @param {string} folder
 * @param {number} chapters
 * @param {number} minutes Of each.
 */
function make(folder, chapters, minutes) {
  const sentences = Array.from({ length: minutes * SENTENCES_PER_MINUTE }, (_, at) => SENTENCES[at % SENTENCES.length])
  const text = Array.from({ length: chapters }, (_, index) => `# Chapter ${index + 1}\n\n${sentences.join(' ')}\n\n`)
  const [output, peakFile, hook] = ['book.m4b', 'peak', 'hook.js'].map((name) => path.join(folder, name))
  const record = `require('fs').writeFileSync(${JSON.stringify(peakFile)}, String(process.resourceUsage().maxRSS * 1024))`
  fs.writeFileSync(hook, `process.on('exit', () => ${record})`)
  const command = ['--require', hook, path.join(root, 'bin', 'breeze-tts.js'), 'say', '-o', output, '--json', '--quiet']
  const started = performance.now()
  const result = JSON.parse(execFileSync(process.execPath, command, { input: text.join(''), encoding: 'utf8' }))
  const speed = result.duration / ((performance.now() - started) / 1000)
  /** @type {{ start_time: string }[]} */
  const found = probe(output).chapters
  const errors = text.map((_, index) => Math.abs(Number(found[index]?.start_time) - result.chapters[index].start))
  return {
    seconds: result.duration,
    speed,
    peak: Number(fs.readFileSync(peakFile, 'utf8')),
    error: Math.max(...errors),
  }
}

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-book-'))
try {
  const books = [make(folder, 1, 1), make(folder, 6, 10)]
  const rows = books.map(({ seconds, speed, peak, error }) => [
    format.duration(seconds),
    `${speed.toFixed()}x`,
    format.bytes(peak),
    (peak / books[0].peak).toFixed(3),
    `${(error * 1000).toFixed(1)} ms`,
  ])
  console.log(format.table([['Length', 'Speed', 'Peak RSS', 'Growth', "Chapters' worst error"], ...rows]))
  if (!books.every(({ peak, error }) => peak / books[0].peak <= MOST_GROWTH && error < 0.002)) process.exitCode = 1
} finally {
  fs.rmSync(folder, { recursive: true })
}
