'use strict'
// The file of `--subtitles`, which is written as the cues come.

const path = require('node:path')
const { SubtitleWriter } = require('../subtitles')
const { openOutput } = require('./output')
const { usageError } = require('./usage')

/**
 * @import { Cue } from '../subtitles'
 * @typedef {{ write: (cues: Cue[], delay?: number) => Promise<void>, finish: () => Promise<void> }} SubtitleFile
 */

/**
 * @param {string} name Its extension picks the format.
 * @returns {Promise<SubtitleFile>}
 */
async function openSubtitles(name) {
  const format = path.extname(name).slice(1).toLowerCase()
  if (format !== 'srt' && format !== 'vtt')
    throw usageError(`--subtitles takes a file whose name ends in .srt or .vtt, not '${name}'`)
  const [writer, output] = [new SubtitleWriter(format), await openOutput(name)]
  await output.write(writer.header)
  return {
    write: async (cues, delay) => (cues.length > 0 ? output.write(writer.write(cues, delay)) : undefined),
    finish: output.finish,
  }
}

module.exports = { openSubtitles }
