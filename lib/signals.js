'use strict'
// One listener on a signal, however many requests share it: Node prints a warning at the eleventh.

/** @import { Signal } from '../index' */

/** @type {WeakMap<Signal, { callbacks: Set<() => void>, listener: () => void }>} */
const watched = new WeakMap()

/**
 * @param {Signal | undefined} signal
 * @param {() => void} callback Called at once if the signal has fired.
 * @returns {() => void} Stops watching.
 */
function watchSignal(signal, callback) {
  if (signal?.aborted) callback()
  if (!signal || signal.aborted) return () => {}
  const watch = watched.get(signal) ?? listenTo(signal)
  watch.callbacks.add(callback)
  return () => {
    watch.callbacks.delete(callback)
    if (watch.callbacks.size > 0) return
    watched.delete(signal)
    signal.removeEventListener('abort', watch.listener)
  }
}

/** @param {Signal} signal */
function listenTo(signal) {
  /** @type {Set<() => void>} */
  const callbacks = new Set()
  const watch = { callbacks, listener: () => callbacks.forEach((callback) => callback()) }
  watched.set(signal, watch)
  signal.addEventListener('abort', watch.listener)
  return watch
}

module.exports = { watchSignal }
