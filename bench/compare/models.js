'use strict'
// The models that two checkouts are compared on. Both sides convert the same checkpoint, which this checkout writes.

const fs = require('node:fs')
const path = require('node:path')

const { Audio } = require('../../index')
const { modelNames } = require('../../lib/tools')
const { kokoroVoices } = require('../../quality/kokoro-voices')
const { writeCheckpoint } = require('../scratch')

/**
 * @typedef {object} Model
 * @property {import('../../index').LoadOptions} load
 * @property {boolean} isMiniature
 * @property {string} clip A WAV file to clone.
 * @property {string[]} [voices] In place of the model's own names. The first is the default.
 */

const MINIATURES = modelNames()
const PUBLISHED = ['real-piper', 'real-kokoro']
const REAL_SIZE = ['real-supertonic', 'real-chatterbox', 'real-breeze']

/** @param {string} name */
const familyOf = (name) => name.replace('real-', '')

/**
 * Six seconds of a wavering tone with harmonics, at a rate that every model must resample.
 * @param {string} scratch
 */
function writeClip(scratch) {
  const [file, sampleRate] = [path.join(scratch, 'clip.wav'), 22_050]
  const samples = Float32Array.from({ length: 6 * sampleRate }, (_, index) => {
    const time = index / sampleRate
    const phase = 2 * Math.PI * (140 * time + 9 * Math.sin(3 * time))
    const tone = [1, 2, 3, 5, 8].reduce((sum, harmonic) => sum + Math.sin(harmonic * phase) / harmonic, 0)
    return 0.1 * (tone + 0.2 * Math.sin(0.731 * index ** 2)) * (0.1 + Math.sin(7 * time) ** 2)
  })
  fs.writeFileSync(file, new Audio({ samples, sampleRate }).toWav())
  return file
}

/**
 * @param {string} name One of `MINIATURES` or `PUBLISHED`.
 * @param {string} scratch
 * @returns {Model}
 */
function samplesModel(name, scratch) {
  const isMiniature = MINIATURES.includes(name)
  const model = isMiniature ? writeCheckpoint(scratch, name, { miniature: true }) : familyOf(name)
  const voices =
    name === 'real-kokoro'
      ? ['af_heart', 'bm_george'].map((voice) => path.join(kokoroVoices(), `${voice}.bin`))
      : undefined
  return { load: { model }, isMiniature, clip: writeClip(scratch), voices }
}

/**
 * Those of `npm run bench`, less any that differ only in their baseline.
 * @param {string} name One of `PUBLISHED` or `REAL_SIZE`.
 * @param {string} scratch
 */
async function speedWorkloads(name, scratch) {
  /** @type {import('../contenders').Family} */
  const family = require(`../families/${familyOf(name)}.js`)
  const workloads = await family({ synthetic: (model) => writeCheckpoint(scratch, model), alone: true })
  return [...new Map(workloads.map((workload) => [workload.name, workload])).values()]
}

module.exports = { MINIATURES, PUBLISHED, REAL_SIZE, samplesModel, speedWorkloads }
