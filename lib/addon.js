'use strict'
// Finds and loads the addon, in every host. Only `require` is used: they share no other module.

const { unpacked } = require('./asar')
const { BreezeError } = require('./errors')
const { packageName, packagedPlatforms } = require('./packages')
const { platform } = require('./platform')

/** @import { Addon } from './native' */

/** @type {Addon | undefined} */
let loaded

/** Loads on first use, so that importing the package costs nothing and cannot fail. */
function addon() {
  return (loaded ??= load())
}

/** @returns {Addon} */
function load() {
  const file =
    resolve(`../prebuilds/${platform}/breeze-tts.node`) ?? resolve(`${packageName(platform)}/breeze-tts.node`)
  if (file === undefined) throw new BreezeError('ERR_DEVICE', whyMissing())
  /** @type {Addon} */
  let exports
  try {
    exports = require(file)
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause)
    throw new BreezeError('ERR_DEVICE', `Cannot load the addon for ${platform} from ${file}: ${reason}`, { cause })
  }
  const gpuPackages = ['cuda', 'vulkan'].flatMap(
    (backend) => resolve(`${packageName(`${platform}-${backend}`)}/package.json`) ?? [],
  )
  exports.initialize(folderOf(file), JSON.stringify(gpuPackages.map(folderOf)))
  return exports
}

function whyMissing() {
  const packaged = packagedPlatforms()
  if (packaged.length === 0) return `The addon has not been built for ${platform}. In a checkout, run "npm run build"`
  if (packaged.includes(platform)) {
    const advice = 'Install with optional dependencies, and keep breeze-tts external to any bundle'
    return `The package ${packageName(platform)}, which holds the addon, is missing. ${advice}`
  }
  const advice =
    'To build the addon from source, install breeze-tts from its git URL. That needs Rust and a C++ compiler'
  return `breeze-tts has no package for ${platform}, only for ${packaged.join(', ')}. ${advice}`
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
