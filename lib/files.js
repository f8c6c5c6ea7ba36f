'use strict'
// Files that are written whole or not at all.

const { addon } = require('./addon')
const check = require('./checks')
const { startJob } = require('./scheduling/job')

/** A file that is written in parts, and gets its name only when it is published. Await each call before the next. */
class DraftFile {
  #native
  #length = 0

  /** @param {unknown} path */
  constructor(path) {
    this.#native = addon().draftFile(check.path(path, 'path'))
  }

  /** @param {Uint8Array} bytes */
  async append(bytes) {
    await startJob(this.#native.write(bytes, this.#length)).outcome()
    this.#length += bytes.length
  }

  /** @param {Uint8Array} [header] Replaces the first bytes. */
  async publish(header) {
    if (header) await startJob(this.#native.write(header, 0)).outcome()
    await startJob(this.#native.publish()).outcome()
  }

  /** Deletes it at once, unless it was published. */
  discard() {
    this.#native.discard()
  }
}

/**
 * Writes the whole file, or leaves what was there.
 * @param {unknown} path
 * @param {Uint8Array} bytes
 */
async function writeFile(path, bytes) {
  const draft = new DraftFile(path)
  try {
    await draft.append(bytes)
    await draft.publish()
  } finally {
    draft.discard()
  }
}

module.exports = { DraftFile, writeFile }
