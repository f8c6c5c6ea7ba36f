'use strict'

const { inspect } = require('../..')
const { PREPARING, SPEAKING } = require('../options/declarations')
const { flagNames } = require('./flags')
const format = require('./format')
const { fetchOperand } = require('./model')

/** @import { Inspection } from '../../index' */

const MOST_NAMES = 8

/** @param {readonly string[]} names */
function some(names) {
  const others = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : ''
  return names.slice(0, MOST_NAMES).join(', ') + others || 'none'
}

/** @param {Inspection['stages'][number]} stage */
function stageRow({ name, tensors, parameters, bytes, types }) {
  const shares = Object.entries(types).map(([type, size]) => `${type} ${format.bytes(size)}`)
  return [name, String(tensors), format.count(parameters), format.bytes(bytes), shares.join(', ')]
}

/** @type {import('./commands').Command<Inspection>} */
module.exports = {
  summary: "Show a model's stages, tensor types and sizes",
  operands: ['MODEL'],
  options: PREPARING,
  examples: ['model.gguf'],
  run: (invocation) => fetchOperand(invocation, inspect),
  describe({ path, bytes, info, stages }) {
    const facts = [
      ['File', `${path} (${format.bytes(bytes)})`],
      ['Family', info.family],
      ['Sample rate', `${info.sampleRate} Hz`],
      ['Languages', info.languages.join(', ')],
      ['Voices', some(info.voices)],
      ['Options', flagNames(SPEAKING, info.options).join(' ')],
      ['Licence', info.license],
    ]
    const heading = ['Stage', 'Tensors', 'Parameters', 'Size', 'Types']
    return `${format.table(facts)}\n\n${format.table([heading, ...stages.map(stageRow)])}`
  },
}
