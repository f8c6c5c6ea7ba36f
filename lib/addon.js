'use strict'
// Finds and loads the addon, in every host. Only `require` is used: they share no other module.

const { unpacked } = require('./asar')
const { BreezeError } = require('./errors')
const { packageName, packagedPlatforms } = require('./packages')
const { platform } = require('./platform')

/** @import { Addon } from './native' */

const ADDON = 'breeze-tts.node'
const OFFLOAD = 'Native code cannot be loaded from inside a bundle. Give bare-pack the flag --offload'

/** @type {Addon | undefined} */
let loaded

/** Loads on first use, so that importing the package costs nothing and cannot fail. */
function addon() {
  return (loaded ??= load())
}

/** @returns {Addon} */
function load() {
  const file =
    bareAsset() ?? resolve(`../prebuilds/${platform}/${ADDON}`) ?? resolve(`${packageName(platform)}/${ADDON}`)
  if (file === undefined) throw new BreezeError('ERR_DEVICE', whyMissing())
  /** @type {Addon} */
  let exports
  try {
    exports = require(file)
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause)
    const advice = /\.bundle(\.\w+)?[\\/]/.test(file) ? `. ${OFFLOAD}` : ''
    const message = `Cannot load the addon for ${platform} from ${file}: ${reason}${advice}`
    throw new BreezeError('ERR_DEVICE', message, { cause })
  }
  const gpuPackages = ['cuda', 'vulkan'].flatMap(
    (backend) => resolve(`${packageName(`${platform}-${backend}`)}/package.json`) ?? [],
  )
  exports.initialize(folderOf(file), JSON.stringify(gpuPackages.map(folderOf)))
  return exports
}

/**
 * The addon as Bare finds it, in a bundle too. bare-pack follows only a literal name, and takes other files than modules
 * only as assets. A packed breeze-tts has no prebuilds/: its package.json maps that name to the platform's addon.
 */
function bareAsset() {
  try {
    // @ts-expect-error Only Bare has it.
    const asset = require.asset('../prebuilds')
    return resolve(asset.endsWith(ADDON) ? asset : `${asset}/${platform}/${ADDON}`)
  } catch {
    return undefined
  }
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

/**
 * What a call that needs no task gave, or its error.
 * @param {string} json Rust's `Result`.
 */
function unwrap(json) {
  const { Ok: value, Err: error } = JSON.parse(json)
  if (error) throw new BreezeError(error.code, error.message)
  return value
}

let reportedBytes = 0

/** Keeps the garbage collector's idea of native memory current, so that a forgotten engine is soon collected. */
function reportMemory() {
  const { bytes } = JSON.parse(addon().nativeMemory())
  addon().adjustExternalMemory(bytes - reportedBytes)
  reportedBytes = bytes
}

module.exports = { addon, reportMemory, unwrap }
