'use strict'
// Whether two checkouts give the same samples, chunks, words, warnings and error codes.

const { isDeepStrictEqual } = require('node:util')

const { casesFor, otherLoads } = require('./cases')

/**
 * @import { Outcome } from '../outcome'
 * @import { Case } from './cases'
 * @import { Side } from './sides'
 */

const EXCERPT_CHARACTERS = 160

/**
 * Each part of an outcome, by a name for the report.
 * @param {Outcome} outcome
 * @returns {Record<string, unknown>}
 */
function partsOf({ error = 'none', voice, chunks }) {
  return {
    error,
    voice,
    lengths: chunks.map(({ length }) => length),
    rates: chunks.map(({ sampleRate }) => sampleRate),
    samples: chunks.map(({ samples }) => samples),
    texts: chunks.map(({ text }) => text),
    words: chunks.map(({ words }) => words),
    warnings: chunks.map(({ warnings }) => warnings),
  }
}

/**
 * Both values as JSON, from shortly before where they part.
 * @param {unknown[]} values
 */
function excerpts(values) {
  const [ours, theirs] = values.map((value) => JSON.stringify(value ?? null))
  const from = Math.max(0, ours.split('').findIndex((unit, index) => unit !== theirs[index]) - EXCERPT_CHARACTERS / 4)
  return [ours, theirs].map((json) => json.slice(from, from + EXCERPT_CHARACTERS))
}

/**
 * @param {Case} request
 * @param {Outcome[]} outcomes This checkout's, then the other's.
 * @returns {string | undefined}
 */
function differenceIn({ name, isRefused = false }, outcomes) {
  const [ours, theirs] = outcomes.map(partsOf)
  const parts = Object.keys(ours).filter((part) => !isDeepStrictEqual(ours[part], theirs[part]))
  // A case that fails on both sides by accident would compare nothing.
  if (parts.length === 0)
    return isRefused === (ours.error !== 'none')
      ? undefined
      : `${name}: both sides have the unexpected error '${ours.error}'`
  const shown = parts.find((part) => !['samples', 'voice'].includes(part))
  const [here, there] = shown ? excerpts([ours[shown], theirs[shown]]) : []
  return `${name}: ${parts.join(', ')}${shown ? `\n    this:  ${here}\n    other: ${there}` : ''}`
}

/**
 * @param {Side[]} sides
 * @param {import('./models').Model} model
 */
async function compareSamples(sides, model) {
  const result = { cases: 0, refused: 0, audioSeconds: 0, differences: /** @type {string[]} */ ([]) }

  /**
   * @param {import('../../index').LoadOptions} load
   * @param {(cases: Case[]) => Case[]} choose
   */
  async function compareLoaded(load, choose) {
    const contenders = sides.map((start) => start({ threads: 1, ...model.load, ...load }))
    try {
      // One after the other, as the first may download.
      for (const contender of contenders) await contender.load()
      // The other checkout is the earlier one as a rule, and all that it takes must still be taken.
      const info = await contenders[1].send('info', {})
      for (const request of choose(casesFor(info, model))) {
        /** @type {Outcome[]} */
        const outcomes = await Promise.all(contenders.map((contender) => contender.send('outcome', request)))
        const difference = differenceIn(request, outcomes)
        if (difference) result.differences.push(difference)
        result.cases++
        if (outcomes[0].error) result.refused++
        for (const { length, sampleRate } of outcomes[0].chunks) result.audioSeconds += length / sampleRate
      }
    } finally {
      await Promise.all(contenders.map((contender) => contender.close()))
    }
  }

  await compareLoaded({}, (cases) => cases)
  for (const load of otherLoads(model))
    await compareLoaded(load, ([first]) => [{ ...first, name: `loaded with ${JSON.stringify(load)}` }])
  return result
}

module.exports = { compareSamples }
