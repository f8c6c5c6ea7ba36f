'use strict'
// What Prometheus reads. Every label's values are the server's own, so that clients cannot make the series grow.

const { nativeMemory } = require('../..')
const { Counter, Gauge, Histogram, Registry } = require('./libraries')

/**
 * @import { LogEntry } from '../../server'
 * @typedef {{ requests: number, connections: number, loaded: [model: string, isLoaded: boolean][] }} State
 */

function createMetrics() {
  const registry = new Registry()
  /** @type {(name: string, help: string, ...labelNames: string[]) => { name: string, help: string }} */
  const named = (name, help, ...labelNames) => ({ name, help, ...{ labelNames, registers: [registry] } })
  const requests = new Counter(named('breeze_requests_total', 'Requests that have ended', 'route', 'model', 'outcome'))
  const characters = new Counter(named('breeze_characters_total', 'Characters of text received', 'model'))
  const seconds = new Counter(named('breeze_audio_seconds_total', 'Seconds of audio made', 'model'))
  const firstAudio = new Histogram({
    ...named('breeze_first_audio_seconds', 'Time from a request to its first audio', 'model'),
    buckets: [0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
  })
  const active = new Gauge(named('breeze_active_requests', 'Unfinished requests'))
  const connections = new Gauge(named('breeze_open_connections', 'Open connections of every protocol'))
  const loaded = new Gauge(named('breeze_model_loaded', 'Whether a model is in memory', 'model'))
  const native = new Gauge(named('breeze_native_memory_bytes', 'Memory that engines hold, on the host and on GPUs'))
  const resident = new Gauge(named('process_resident_memory_bytes', 'Resident memory of the process'))

  return {
    contentType: registry.contentType,

    /** @param {LogEntry} entry */
    note({ route, model = '', outcome, ...entry }) {
      requests.inc({ route, model, outcome })
      if (entry.characters) characters.inc({ model }, entry.characters)
      if (entry.seconds) seconds.inc({ model }, entry.seconds)
      if (entry.firstAudio !== undefined) firstAudio.observe({ model }, entry.firstAudio)
    },

    /** @param {State} state */
    report(state) {
      active.set(state.requests)
      connections.set(state.connections)
      for (const [model, isLoaded] of state.loaded) loaded.set({ model }, Number(isLoaded))
      native.set(nativeMemory().bytes)
      resident.set(process.memoryUsage.rss())
      return registry.metrics()
    },
  }
}

module.exports = { createMetrics }
