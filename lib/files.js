'use strict'
// Files that are written whole or not at all.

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

/** A file that is written in parts, and gets its name only when it is published. Await each call before the next. */
class DraftFile {
  #native

  /** @param {string} path */
  constructor(path) {
    this.#native = addon().draftFile(check.path(path, 'path'))
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} position In bytes.
   */
  async write(bytes, position) {
    await new Job(this.#native.write(bytes, position)).run()
  }

  async publish() {
    await new Job(this.#native.publish()).run()
  }

  /** Deletes it at once, unless it was published. */
  discard() {
    this.#native.discard()
  }
}

module.exports = { DraftFile, writeFile }
