'use strict'

const { writeFile } = require('./files')

/** A cloned voice. It holds no native memory, and works with any engine of the model that made it. */
class Voice {
  #bytes

  /** @param {Uint8Array} bytes A saved voice. */
  constructor(bytes) {
    this.#bytes = new Uint8Array(bytes)
  }

  toBytes() {
    return this.#bytes.slice()
  }

  /** @param {string | URL} path */
  save(path) {
    return writeFile(path, this.#bytes)
  }
}

module.exports = { Voice }
