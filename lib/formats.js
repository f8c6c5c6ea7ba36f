'use strict'
// The audio formats: which one a file's name asks for, and which options each takes.

const { BreezeError } = require('./errors')
const { checkOptions } = require('./options/check')
const { ENCODING } = require('./options/declarations')

/** @import { AudioFormat } from '../index' */

/** @type {Record<AudioFormat, { extensions: string[], takes: string[] }>} */
const FORMATS = {
  wav: { extensions: ['wav', 'wave'], takes: ['bitDepth'] },
  pcm: { extensions: ['pcm', 'raw'], takes: ['bitDepth', 'frameMs'] },
  mulaw: { extensions: ['mulaw', 'ulaw', 'ul'], takes: ['frameMs'] },
  alaw: { extensions: ['alaw', 'al'], takes: ['frameMs'] },
  mp3: { extensions: ['mp3'], takes: ['bitrate'] },
  opus: { extensions: ['opus', 'ogg', 'oga'], takes: ['bitrate'] },
  flac: { extensions: ['flac'], takes: [] },
  aac: { extensions: ['aac'], takes: ['bitrate'] },
  m4a: { extensions: ['m4a', 'm4b', 'mp4'], takes: ['bitrate'] },
}
/** A WAV file under one of these names would be a broken file. */
const LACKING =
  /^(3gp|aax|ac3|aif[cf]?|alac|amr|ape|au|avi|awb|caf|dts|eac3|g72\d|gsm|m4[rv]|mk[av]|mov|mp2|mpe?g|ogv|ra|sln\d*|snd|spx|tta|voc|vox|w64|web[am]|wm[av]|wv)$/

/**
 * WAV unless the extension is another format's.
 * @param {string} path
 * @returns {string}
 */
function formatOf(path) {
  const extension = /\.(\w+)$/.exec(path)?.[1].toLowerCase() ?? ''
  if (LACKING.test(extension)) {
    const known = Object.values(FORMATS).map(({ extensions }) => `.${extensions[0]}`)
    throw new BreezeError('ERR_INVALID_OPTION', `Cannot write .${extension} files. Use one of: ${known.join(', ')}`)
  }
  return Object.entries(FORMATS).find(([, { extensions }]) => extensions.includes(extension))?.[0] ?? 'wav'
}

/**
 * @param {unknown} options
 * @param {string} taker For messages.
 * @param {string} [path] Its extension gives the format, unless the options do.
 * @returns {Record<string, any>}
 */
function checkEncoding(options, taker, path = '') {
  const checked = checkOptions(options, ENCODING, taker)
  const format = /** @type {AudioFormat} */ (checked.format?.toLowerCase() ?? formatOf(path))
  for (const name of ['bitrate', 'bitDepth', 'frameMs'].filter((name) => name in checked)) {
    const takers = Object.entries(FORMATS).flatMap(([other, { takes }]) => (takes.includes(name) ? other : []))
    if (!takers.includes(format))
      throw new BreezeError('ERR_INVALID_OPTION', `${format} has no ${name}. These have: ${takers.join(', ')}`)
  }
  return { ...checked, format }
}

module.exports = { checkEncoding }
