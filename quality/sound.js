'use strict'
// Measures of finished audio that owe nothing to the engine: the silences and the pitch that are found in the samples.

/** @typedef {{ samples: Float32Array, sampleRate: number }} Sound */

/** In seconds. */
const FRAME = 0.005
/** Of the loudest frame's energy: -35 dB. */
const SILENT_SHARE = 10 ** -3.5

/**
 * Every stretch with no sound, those at the two ends included.
 * @param {Sound} sound
 * @returns {{ start: number, end: number }[]} In seconds.
 */
function silences({ samples, sampleRate }) {
  const length = Math.round(FRAME * sampleRate)
  const energies = Array.from({ length: Math.floor(samples.length / length) }, (_, frame) =>
    samples.subarray(frame * length, (frame + 1) * length).reduce((sum, sample) => sum + sample * sample, 0),
  )
  const threshold = SILENT_SHARE * energies.reduce((most, energy) => Math.max(most, energy), 0)
  const marks = energies.map((energy) => (energy > threshold ? '#' : ' ')).join('')
  return [...marks.matchAll(/ +/g)].map(({ index, 0: run }) => ({
    start: (index * length) / sampleRate,
    end: ((index + run.length) * length) / sampleRate,
  }))
}

/** @param {Sound} sound */
function onset(sound) {
  const [first] = silences(sound)
  return first?.start === 0 ? first.end : 0
}

/**
 * The longest silence between each word and the next, in seconds.
 * @param {import('../index').Audio} audio
 */
function gapsAfterWords(audio) {
  const quiet = silences(audio)
  return audio.words.slice(0, -1).map((word, index) => {
    const between = quiet.filter(
      ({ start, end }) => end >= word.end - 0.02 && start <= audio.words[index + 1].start + 0.02,
    )
    return Math.max(0, ...between.map(({ start, end }) => end - start))
  })
}

/** @param {number[]} values */
const median = (values) => values.toSorted((left, right) => left - right)[values.length >> 1]

/**
 * In hertz, by YIN's normalised difference: the mean over the middle half of the frames that are plainly voiced. Their median
 * would move in steps of a whole sample.
 * @param {Sound} sound
 */
function pitchOf({ samples, sampleRate }) {
  const [shortest, longest, hop] = [1 / 600, 1 / 50, 0.02].map((seconds) => Math.round(seconds * sampleRate))
  const pitches = []
  for (let start = 0; start + 2 * longest <= samples.length; start += hop) {
    let [sum, best, least] = [0, 0, 0.2]
    for (let lag = 1; lag < longest; lag++) {
      let difference = 0
      for (let at = start; at < start + longest; at++) difference += (samples[at] - samples[at + lag]) ** 2
      const normalised = (difference * lag) / (sum += difference)
      if (lag >= shortest && normalised < least) [best, least] = [lag, normalised]
      else if (best > 0) break
    }
    if (best > 0) pitches.push(sampleRate / best)
  }
  const middle = pitches.sort((left, right) => left - right).slice(pitches.length >> 2, -(pitches.length >> 2))
  return middle.reduce((sum, pitch) => sum + pitch, 0) / middle.length
}

const PASSAGE = `When the storm had finally passed, the whole village came down to the water. Boats lay on their sides, nets hung from \
the roofs, and gulls picked through the mud. Nobody spoke.

# The Morning After

By noon, they had begun to mend things. Maria, who owned the bakery, handed out bread. The children carried rope, \
and the old men gave advice.

# The Harbour

Later, the wind dropped. It was a good day after all.

They walked along the shore past the little houses with their blue doors and the long grey wall where the fishermen \
dried their nets in summer until they reached the lighthouse that had stood on the rocks for more years than anyone \
could remember and there they sat down on the warm stones to watch the last of the boats come slowly home across the \
bay in the yellow light of a long evening near the end of that year.`

/**
 * Speaks a passage that has every kind of cut, and gives the seconds of silence that are heard at each.
 * @param {import('../index').Engine} engine
 * @param {import('../index').SpeechOptions} options
 */
async function hearPassage(engine, options) {
  const [audio, pieces] = [await engine.synthesize(PASSAGE, options), await engine.preview(PASSAGE, options)]
  const cuts = new Map(pieces.map(({ words, cut }) => [words.at(-1)?.to, cut]))
  /** @type {Record<string, number[]>} */
  const gaps = { word: [], clause: [], comma: [], sentence: [], paragraph: [], heading: [] }
  for (const [index, seconds] of gapsAfterWords(audio).entries()) {
    const { to } = audio.words[index]
    const cut = cuts.get(to)
    if (cut) gaps[cut].push(seconds)
    if (PASSAGE[to] === ',') gaps.comma.push(seconds)
  }
  return { audio, gaps }
}

module.exports = { gapsAfterWords, hearPassage, median, onset, pitchOf, silences }
