'use strict'
// Only Electron's own JavaScript can read its asar archives. What native code opens has to be unpacked beside them.

const { packageName } = require('./packages')

const IN_ELECTRON = globalThis.process?.versions?.electron !== undefined

/**
 * Where a file that seems to be in an archive really is, if it was unpacked.
 * @param {string} path
 */
function unpacked(path) {
  return IN_ELECTRON ? path.replace(/\.asar(?=[\\/])/, '.asar.unpacked') : path
}

/**
 * @param {import('../index').ErrorCode} code
 * @param {string} message
 */
function withUnpackAdvice(code, message) {
  // These come from a file that was read.
  if (code === 'ERR_MODEL_INVALID' || code === 'ERR_LIMIT' || code === 'ERR_MEMORY_BUDGET') return message
  const folder = /\.asar(?:\.unpacked)?[\\/]([^\\/'":\s]+)/.exec(message)?.[1]
  if (folder === undefined) return message
  const pattern = folder === 'node_modules' ? `node_modules/${packageName('*')}` : folder
  const advice = `Native code cannot open a file in an asar archive. Unpack ${pattern} when you package the app`
  return `${message}. ${advice} (asarUnpack in electron-builder, asar.unpackDir in Forge)`
}

module.exports = { unpacked, withUnpackAdvice }
