'use strict'
// Plays audio on the speakers. The addon keeps the samples and feeds the device, so a busy event loop makes no gap.

const { addon } = require('./addon')
const check = require('./checks')
const { checkOptions } = require('./options/check')
const { PLAYING, SAMPLE_RATES } = require('./options/declarations')
const { startJob } = require('./scheduling/job')
const { Sounds, bytesOf } = require('./sounds')

/**
 * @import { AudioSource, PlayOptions, Playback } from '../index'
 * @import { NativePlayer } from './native'
 */

/** How far the source is read ahead of what is heard. */
const SECONDS_AHEAD = 10
const checkRate = check.integer(...SAMPLE_RATES)

/**
 * @param {AudioSource} source
 * @param {PlayOptions} [options]
 * @returns {Playback}
 */
function play(source, options) {
  /** @type {NativePlayer | undefined} */
  let player
  const playing = (async () => {
    const checked = checkOptions(options, PLAYING, 'play')
    const sounds = new Sounds(source)
    await run((player = addon().player()), sounds, checked)
  })()
  const controls = {
    pause: { value: () => player?.setPaused(true) },
    resume: { value: () => player?.setPaused(false) },
    position: { get: () => player?.position() ?? 0 },
  }
  return /** @type {Playback} */ (Object.defineProperties(playing, controls))
}

/**
 * @param {NativePlayer} player
 * @param {Sounds} sounds
 * @param {PlayOptions} options
 */
async function run(player, sounds, { device = '', signal }) {
  let wake = () => {}
  const job = startJob(player.play(device), { signal, onSlice: () => wake() })
  void job.ended.then(() => (void sounds.close(), wake()))
  /** @type {{ error: unknown } | undefined} */
  let failure
  try {
    let seconds = 0
    for (let sound; !job.failure && (sound = await sounds.next());) {
      const sampleRate = checkRate(sound.sampleRate, 'The sampleRate of audio to play')
      player.push(bytesOf(sound.samples), sampleRate)
      seconds += sound.samples.length / sampleRate
      while (!job.isOver && seconds - player.position() > SECONDS_AHEAD)
        await new Promise((resolve) => (wake = () => resolve(undefined)))
    }
  } catch (error) {
    // What a source gave before it failed is still played, unless it was stopped on purpose.
    if (Object(error).name === 'AbortError') void job.abort(error)
    failure = { error }
  }
  player.end()
  await job.outcome()
  if (failure) throw failure.error
}

module.exports = { play }
