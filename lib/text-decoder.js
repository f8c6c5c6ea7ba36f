'use strict'
// Bytes to text. The addon decodes, because the hosts' TextDecoder does not choose an encoding by a byte-order mark.

const { addon } = require('./addon')

/**
 * A streaming decoder. A byte-order mark overrides `encoding`, and is removed.
 * @param {string} encoding A label of the WHATWG Encoding Standard.
 * @returns {import('./native').NativeTextDecoder | null} `null` if there is no such encoding.
 */
function textDecoder(encoding) {
  return addon().textDecoder(encoding)
}

module.exports = { textDecoder }
