'use strict'
// Plays the samples of `noise` in one of several ways, and reports what it saw.

const { nativeMemory, play, soundDevices } = require('../..')
const { NOISE_RATE, noise } = require('../support/noise')
const { host, run, sleep, startThread } = require('./runtime')

const Controller = globalThis.AbortController ?? require('bare-abort-controller')
const sound = (samples) => ({ samples, sampleRate: NOISE_RATE })
const outcome = (playing) => playing.then(() => 'played').catch(({ code, message }) => code ?? message)

async function until(playing, seconds) {
  while (playing.position < seconds) await sleep(2)
}

const WAYS = {
  devices: soundDevices,

  /** In chunks of odd lengths, from a source that stays just ahead, on an event loop that is blocked for a while. */
  async chunks(device) {
    const samples = noise(2)
    const positions = []
    const playing = play(
      (async function* () {
        yield sound(samples.subarray(0, 20_001))
        await until(playing, 0.1)
        positions.push(playing.position)
        for (let start = 20_001; start < samples.length; start += 777) yield sound(samples.subarray(start, start + 777))
        for (const end = Date.now() + 400; Date.now() < end;);
      })(),
      { device },
    )
    return { outcome: await outcome(playing), startedEarly: positions[0] < 1, position: playing.position }
  },

  async resampled() {
    const samples = Float32Array.from({ length: 8000 }, (_, index) => 0.5 * Math.sin((2 * Math.PI * index) / 8))
    return outcome(play({ samples, sampleRate: 8000 }))
  },

  async pause() {
    const playing = play(sound(noise(1.5)))
    await until(playing, 0.4)
    playing.pause()
    await sleep(400)
    const paused = playing.position
    await sleep(200)
    const later = playing.position
    playing.resume()
    await playing
    return { paused, later }
  },

  async abort() {
    const [stop, samples] = [new Controller(), noise(30)]
    let isClosed = false
    const source = (function* () {
      try {
        for (;;) yield sound(samples)
      } finally {
        isClosed = true
      }
    })()
    const playing = play(source, { signal: stop.signal })
    await until(playing, 0.5)
    const { position } = playing
    stop.abort()
    return { outcome: await outcome(playing), position, isClosed, held: nativeMemory() }
  },

  failingSource() {
    const source = (function* () {
      yield sound(noise(0.3))
      throw new Error('The source failed')
    })()
    return outcome(play(source))
  },

  async endless() {
    const playing = play(sound(noise(60)))
    await Promise.race([until(playing, 0.1), playing.catch(() => {})])
    console.log('"playing"')
    return outcome(playing)
  },

  refused: (device) => outcome(play(sound(noise(0.1)), { device })),

  async terminated() {
    const shared = new SharedArrayBuffer(4)
    const thread = startThread(({ play }, shared) => {
      const playing = play({ samples: new Float32Array(24_000 * 60).fill(0.5), sampleRate: 24_000 })
      setInterval(() => Atomics.store(new Int32Array(shared), 0, 1000 * playing.position), 5)
    }, shared)
    while (Atomics.load(new Int32Array(shared), 0) < 100) await sleep(2)
    await thread.terminate()
    await sleep(1500)
    return 'terminated'
  },

  async exit() {
    await until(play(sound(noise(60))), 0.1)
    console.log('"leaving"')
    host.exit(0)
  },
}

run(async (way, ...parameters) => WAYS[way](...parameters))
