'use strict'

const { withUnpackAdvice } = require('./asar')

/** @import { ErrorCode } from '../index' */

class BreezeError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code, message, options) {
    super(withUnpackAdvice(code, message), options)
    this.name = code === 'ABORT_ERR' ? 'AbortError' : 'BreezeError'
    this.code = code
  }
}

/** @param {unknown} [cause] The reason of an `AbortSignal`. */
function abortError(cause) {
  return new BreezeError('ABORT_ERR', 'The operation was aborted', cause === undefined ? undefined : { cause })
}

function disposedError() {
  return new BreezeError('ERR_DISPOSED', 'The engine was disposed. Load another with Engine.load()')
}

module.exports = { BreezeError, abortError, disposedError }
