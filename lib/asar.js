'use strict'
// Only Electron's own JavaScript can read its asar archives. What native code opens has to be unpacked beside them.

const IN_ELECTRON = globalThis.process?.versions?.electron !== undefined
/** By name, not by folder: that depends on the platform, the package manager and the packages' prefix. */
const NATIVE_FILES = '*.{node,so,so.*,dll,dylib}'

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
  const file = /\.asar(?:\.unpacked)?[\\/]([^'":\s]+)/.exec(message)?.[1].replaceAll('\\', '/')
  if (file === undefined) return message
  const [what, option] = file.endsWith('.node') ? [`every ${NATIVE_FILES}`, 'unpack'] : [ownerOf(file), 'unpackDir']
  const advice = `Native code cannot open a file in an asar archive. Unpack ${what} when you package the app`
  return `${message}. ${advice} (asarUnpack in electron-builder, asar.${option} in Forge)`
}

/**
 * The package that holds a file, or else its top folder.
 * @param {string} file Its path in the archive.
 */
function ownerOf(file) {
  return /^(.*\/)?node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? file.split('/')[0]
}

module.exports = { unpacked, withUnpackAdvice }
