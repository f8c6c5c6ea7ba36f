'use strict'
// Preloaded into a test, to make timers fire only at the ticks of Windows' default clock.

const TICK = 15.625
const { setTimeout } = globalThis

globalThis.setTimeout = (callback, delay = 0, ...parameters) => {
  const now = performance.now()
  return setTimeout(callback, Math.ceil((now + Math.max(delay, 1)) / TICK) * TICK - now, ...parameters)
}
