'use strict'
// Results as Markdown tables.

/** @param {number} seconds */
const milliseconds = (seconds) => `${(seconds * 1000).toFixed(0)} ms`
/** @param {number} bytes */
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(0)} MB`
/** @param {number} count */
const threadsInWords = (count) => `${count} ${count === 1 ? 'thread' : 'threads'}`

/** @type {[figure: string, label: string, format: (value: number) => string][]} */
const ROWS = [
  ['audioSeconds', 'Audio made', (seconds) => `${seconds.toFixed(2)} s`],
  ['secondsPerAudioSecond', 'Seconds per second of audio', (ratio) => ratio.toPrecision(3)],
  ['firstAudioSeconds', 'First audio, from text', milliseconds],
  ['firstChunkSeconds', 'Length of that first chunk', milliseconds],
  ['loadSeconds', 'Warm load, fresh process', milliseconds],
  ['loadAndSpeakSeconds', 'Load and first synthesis', milliseconds],
  ['peakBytes', 'Peak RSS, runtime included', megabytes],
]

/**
 * @param {string[]} heading
 * @param {string[][]} rows
 */
function markdownTable(heading, rows) {
  return [heading, heading.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |\n`).join('')
}

/** @param {import('./measure').Result} result */
function table({ workload, rival, threads, figures }) {
  const columns = figures.secondsPerAudioSecond.baseline ? 4 : 2
  const title = `${workload}, ${threadsInWords(threads)}`
  const header = [title, 'breeze-tts', rival, 'Ratio'].slice(0, columns)
  const rows = ROWS.map(([name, label, format]) => {
    const { engine, baseline, ratio } = figures[name]
    return [label, format(engine), baseline ? format(baseline) : '', ratio ? `${ratio.toFixed(2)}x` : '']
  })
  return markdownTable(
    header,
    rows.map((cells) => cells.slice(0, columns)),
  )
}

module.exports = { markdownTable, megabytes, milliseconds, table, threadsInWords }
