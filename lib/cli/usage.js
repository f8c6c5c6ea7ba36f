'use strict'

const { BreezeError } = require('../errors')

/**
 * A wrong flag or argument, which ends the program with status 2.
 * @param {string} message
 */
function usageError(message) {
  return new BreezeError('ERR_INVALID_OPTION', message)
}

module.exports = { usageError }
