'use strict'

const { BreezeError } = require('./errors')

const limits = Object.freeze({
  synthesizeCharacters: 100_000,
  synthesizeSamples: 300_000_000,
  streamCharacters: 10_000_000,
  previewCharacters: 1_000_000,
  optionCharacters: 10_000,
  pronunciations: 10_000,
  clipSeconds: 120,
  clipBytes: 384 * 2 ** 20,
  recordingSeconds: 1800,
  requests: 1000,
})

/**
 * @param {keyof typeof limits} limit
 * @param {number} amount
 * @param {string} what The unit, and what to do instead.
 */
function checkLimit(limit, amount, what) {
  if (amount > limits[limit])
    throw new BreezeError('ERR_LIMIT', `${amount} is over the limit of ${limits[limit]} ${what}`)
}

module.exports = { checkLimit, limits }
