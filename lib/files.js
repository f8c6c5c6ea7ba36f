'use strict'

const { addon } = require('./addon')
const check = require('./checks')
const { Job } = require('./job')

/**
 * Writes the whole file, or leaves what was there.
 * @param {unknown} path
 * @param {Uint8Array} bytes
 */
async function writeFile(path, bytes) {
  await new Job(addon().writeFile(check.path(path, 'path'), bytes)).run()
}

module.exports = { writeFile }
