'use strict'
// Files that are written whole or not at all.

const { addon } = require('./addon')
const check = require('./checks')
const { startJob } = require('./scheduling/job')

/** A file that is written in parts, and gets its name only when it is published. Await each call before the next. */
class DraftFile {
  #native

  /** @param {unknown} path */
  constructor(path) {
    this.#native = addon().draftFile(check.path(path, 'path'))
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} position In bytes.
   */
  async write(bytes, position) {
    await startJob(this.#native.write(bytes, position)).outcome()
  }

  async publish() {
    await startJob(this.#native.publish()).outcome()
  }

  /** Deletes it at once, unless it was published. */
  discard() {
    this.#native.discard()
  }
}

/**
 * Writes the whole file, or leaves what was there. The event loop turns between the parts.
 * @param {unknown} path
 * @param {Iterable<Uint8Array>} parts One or more.
 */
async function writeFile(path, parts) {
  const draft = new DraftFile(path)
  try {
    let position = 0
    for (const part of parts) {
      await draft.write(part, position)
      position += part.length
    }
    await draft.publish()
  } finally {
    draft.discard()
  }
}

module.exports = { DraftFile, writeFile }
