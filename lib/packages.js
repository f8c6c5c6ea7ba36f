'use strict'
// The names of the packages that hold native code.

/** @type {{ config: { platformPackagePrefix: string }, optionalDependencies?: Record<string, string> }} */
const manifest = require('../package.json')

/** @param {string} target A folder of npm/, such as `linux-x64` or `linux-x64-cuda`. */
function packageName(target) {
  return manifest.config.platformPackagePrefix + target
}

/** The platforms that have a package. None in a checkout or an install from git, which build their own addon. */
function packagedPlatforms() {
  return Object.keys(manifest.optionalDependencies ?? {}).map((name) => name.slice(packageName('').length))
}

module.exports = { packageName, packagedPlatforms }
