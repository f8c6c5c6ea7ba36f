'use strict'

const NOISE_RATE = 24_000

/** Always the same, and never near zero, so that a recording shows any gap, repeat or loss. */
function noise(seconds) {
  let state = 1
  return Float32Array.from({ length: Math.round(seconds * NOISE_RATE) }, () => {
    state = (state * 48_271) % 2_147_483_647
    return (state % 2 ? 0.5 : -0.5) * (0.1 + state / 2_147_483_647)
  })
}

module.exports = { NOISE_RATE, noise }
