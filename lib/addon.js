'use strict'
// Finds and loads the addon, in Node, Bare and Electron. Only `require` is used: they share no other module.

const { unpacked } = require('./asar')
const { BreezeError } = require('./errors')

/** @import { Addon } from './native' */

/** @type {{ platform: string, arch: string }} */
const host = Reflect.get(globalThis, 'Bare') ?? process
const platform = `${host.platform}-${host.arch}`

/** @type {Addon | undefined} */
let loaded

/** Loads on first use, so that importing the package costs nothing and cannot fail. */
function addon() {
  return (loaded ??= load())
}

/** @returns {Addon} */
function load() {
  const file = resolve(`../prebuilds/${platform}/breeze-tts.node`) ?? resolve(`breeze-tts-${platform}/breeze-tts.node`)
  if (file === undefined) {
    const advice =
      'Install with optional dependencies, and keep breeze-tts external to any bundle. In a checkout, run "npm run build"'
    throw new BreezeError(
      'ERR_DEVICE',
      `The package breeze-tts-${platform}, which holds the addon, is missing. ${advice}`,
    )
  }
  /** @type {Addon} */
  let exports
  try {
    exports = require(file)
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause)
    throw new BreezeError('ERR_DEVICE', `Cannot load the addon for ${platform} from ${file}: ${reason}`, { cause })
  }
  const gpuPackages = ['cuda', 'vulkan'].flatMap(
    (backend) => resolve(`breeze-tts-${platform}-${backend}/package.json`) ?? [],
  )
  exports.initialize(folderOf(file), JSON.stringify(gpuPackages.map(folderOf)))
  return exports
}

/** @param {string} specifier */
function resolve(specifier) {
  try {
    return unpacked(require.resolve(specifier))
  } catch {
    return undefined
  }
}

/** @param {string} file */
function folderOf(file) {
  return file.replace(/[\\/][^\\/]*$/, '')
}

let reportedBytes = 0

/** Keeps the garbage collector's idea of native memory current, so that a forgotten engine is soon collected. */
function reportMemory() {
  const { bytes } = JSON.parse(addon().nativeMemory())
  addon().adjustExternalMemory(bytes - reportedBytes)
  reportedBytes = bytes
}

module.exports = { addon, reportMemory }
