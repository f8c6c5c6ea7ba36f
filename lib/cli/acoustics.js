'use strict'
// Measures of a sound that tell speech from what a misread model makes: steady noise, a buzz, or a mumble.

/** In hertz. */
const SAMPLE_RATE = 16_000
/** In samples: 20 ms. */
const FRAME = 320
/** In samples: pitches from 500 down to 60 Hz. */
const [SHORTEST_PERIOD, LONGEST_PERIOD] = [32, 267]
/** In decibels below the loud frames. */
const [VOWEL_DEPTH, SOUND_DEPTH] = [10, 30]

/** @type {(left: Float32Array, right: Float32Array) => number} The right one may be longer. */
const dot = (left, right) => left.reduce((sum, value, index) => sum + value * right[index], 0)

/** @type {(frame: Float32Array) => number} In decibels, without any constant offset. */
function levelOf(frame) {
  const mean = frame.reduce((sum, value) => sum + value, 0) / frame.length
  return 10 * Math.log10(Math.max(dot(frame, frame) / frame.length - mean ** 2, 1e-12))
}

/** @type {(values: number[], share: number) => number} */
const quantile = (values, share) => [...values].sort((left, right) => left - right)[Math.floor(share * values.length)]

/** @type {<Item>(items: Item[], holds: (item: Item) => boolean) => number} */
const shareOf = (items, holds) => items.filter(holds).length / Math.max(items.length, 1)

/** @type {(frame: { own: Float32Array }) => boolean} Whether it passes its mean as often as a tone above 2 kHz does. */
function hisses({ own: frame }) {
  const mean = frame.reduce((sum, value) => sum + value, 0) / frame.length
  const count = frame.filter((value, index) => index > 0 && value > mean !== frame[index - 1] > mean).length
  return (count * SAMPLE_RATE) / frame.length > 4000
}

/** @type {(samples: Float32Array) => boolean} Whether their first frame comes again after the period of some pitch. */
function isPitched(samples) {
  const frame = samples.subarray(0, FRAME)
  const energy = dot(frame, frame)
  for (let lag = SHORTEST_PERIOD; lag <= LONGEST_PERIOD && lag + FRAME <= samples.length; lag++) {
    const later = samples.subarray(lag, lag + FRAME)
    if (dot(frame, later) > 0.7 * Math.sqrt(energy * dot(later, later))) return true
  }
  return false
}

/** @param {Float32Array} samples At least a frame, at {@link SAMPLE_RATE}. */
function measure(samples) {
  const frames = Array.from({ length: Math.floor(samples.length / FRAME) }, (_, index) => {
    const onwards = samples.subarray(index * FRAME)
    return { onwards, own: onwards.subarray(0, FRAME), level: levelOf(onwards.subarray(0, FRAME)) }
  })
  const levels = frames.map(({ level }) => level)
  const loud = quantile(levels, 0.9)
  const within = (/** @type {number} */ depth) => frames.filter(({ level }) => level > loud - depth)
  return {
    seconds: samples.length / SAMPLE_RATE,
    /** Of the loud frames, in decibels below full scale. */
    level: loud,
    /** The share of the samples that reach full scale. */
    clipped: samples.filter((sample) => Math.abs(sample) > 0.98).length / samples.length,
    /** How far the quietest frames are below the loud ones, in decibels. */
    pauseDepth: loud - quantile(levels, 0.03),
    /** The same for the quietest of the last three. */
    endDepth: loud - Math.min(...levels.slice(-3)),
    /** Of the loud frames that do not hiss, the share that have a pitch. */
    pitched: shareOf(
      within(VOWEL_DEPTH).filter((frame) => !hisses(frame)),
      ({ onwards }) => isPitched(onwards),
    ),
    /** The share of the sounding frames that hiss. */
    hissing: shareOf(within(SOUND_DEPTH), hisses),
  }
}

/** @type {(expected: Float32Array, actual: Float32Array) => number} Signal to difference in decibels, where both last. */
function agreement(expected, actual) {
  const common = expected.subarray(0, actual.length)
  const difference = common.map((sample, index) => sample - actual[index])
  return 10 * Math.log10(dot(common, common) / Math.max(dot(difference, difference), 1e-20))
}

module.exports = { FRAME, SAMPLE_RATE, agreement, measure }
