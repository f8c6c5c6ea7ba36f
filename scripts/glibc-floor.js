'use strict'
// Fails if a Linux library needs a newer system than the oldest that Node 20 runs on.
//
//   node scripts/glibc-floor.js FILE...

const path = require('node:path')
const { run } = require('./run')

/**
 * The newest symbol versions that both Debian 10 and RHEL 8 have.
 * @type {Record<string, string>}
 */
const FLOOR = { GLIBC: '2.28', GLIBCXX: '3.4.25', CXXABI: '1.3.11', GCC: '7.0.0' }

/**
 * @param {string} listing What `readelf --version-info` prints.
 * @returns {string[]} The symbol versions that it needs of the system's libraries and that the floor lacks.
 */
function versionsAboveFloor(listing) {
  const needs = [...listing.matchAll(/Name: (([A-Z]+)_(\S+))\s+Flags:/g)]
  const above = needs.filter(
    // Collation puts a version that is a word, such as GLIBC_ABI_DT_RELR, after every number.
    ([, , library, version]) => library in FLOOR && version.localeCompare(FLOOR[library], 'en', { numeric: true }) > 0,
  )
  return [...new Set(above.map(([, name]) => name))]
}

/** @param {string[]} files */
function checkFloor(files) {
  for (const file of files) {
    const above = versionsAboveFloor(run('readelf', ['--version-info', file], { capture: true, env: { LC_ALL: 'C' } }))
    console.log(`${path.basename(file)}: ${above.length > 0 ? `needs ${above.join(', ')}` : 'within the floor'}`)
    if (above.length > 0) process.exitCode = 1
  }
}

if (require.main === module) checkFloor(process.argv.slice(2).map((file) => path.resolve(file)))

module.exports = { FLOOR, checkFloor, versionsAboveFloor }
