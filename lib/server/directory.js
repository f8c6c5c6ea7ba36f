'use strict'
// The names that clients may use for models and voices, and what each stands for. The library would try any other
// string as a path, so none reaches it.

const { Refusal, badRequest } = require('./errors')

/**
 * @import { SpeechOptions } from '../../index'
 * @import { VoiceLibrary } from './library'
 * @import { Model } from './models'
 *
 * @typedef {object} Entry
 * @property {string} id Unique among all models.
 * @property {string} name Unique in its model. A model without named voices has one entry under its own name.
 * @property {Model} model
 * @property {string} [file] Of a cloned voice.
 *
 * @typedef {{ model: Model, voice?: SpeechOptions['voice'] }} Speaker
 */

const OPENAI_MODEL = /^(tts-1|gpt-)[\w.-]*$/
/** Their voices, each with one of Kokoro's and one of Supertonic's that has its gender. */
const OPENAI_VOICES = new Map(
  Object.entries({
    alloy: ['af_alloy', 'F1'],
    ash: ['am_michael', 'M1'],
    ballad: ['bm_george', 'M2'],
    cedar: ['am_fenrir', 'M3'],
    coral: ['af_bella', 'F2'],
    echo: ['am_echo', 'M4'],
    fable: ['bm_fable', 'M5'],
    marin: ['af_heart', 'F3'],
    nova: ['af_nova', 'F4'],
    onyx: ['am_onyx', 'M1'],
    sage: ['af_sarah', 'F5'],
    shimmer: ['af_aoede', 'F1'],
    verse: ['am_puck', 'M2'],
  }),
)
/** A part of `af_heart(2)+af_bella`, which is how Kokoro-FastAPI's users write a blend. */
const BLENDED = /^(\w+)(?:\((\d+(?:\.\d+)?)\))?$/

/** @type {(entry: Entry, name: string) => boolean} */
const answersTo = (entry, name) => entry.name === name || `${entry.model.id}:${entry.name}` === name

/** @type {(code: string, param: string, known: string[]) => Refusal} */
function notFound(code, param, known) {
  const list = known.slice(0, 12).join(', ') + (known.length > 12 ? ', …' : '')
  return new Refusal(param === 'model' ? 404 : 400, code, `There is no such ${param}. The server has: ${list}`, {
    param,
  })
}

/**
 * @param {string | object} voice
 * @returns {[name: string, weight: unknown][] | undefined}
 */
function blendOf(voice) {
  if (typeof voice !== 'string') return Object.entries(voice)
  const parts = voice.split('+').map((part) => BLENDED.exec(part.trim()))
  if (!parts.every((part) => part !== null)) return undefined
  const weights = new Map()
  for (const [, name, weight = 1] of parts) weights.set(name, (weights.get(name) ?? 0) + Number(weight))
  return [...weights]
}

class Directory {
  #aliases

  /**
   * @param {Model[]} models The first is the default.
   * @param {VoiceLibrary} library
   * @param {Map<string, string>} aliases
   */
  constructor(models, library, aliases) {
    this.models = models
    this.library = library
    this.#aliases = aliases
  }

  /**
   * @param {unknown} name
   * @returns {Model[]} All of them, if the name leaves the choice to the server.
   */
  modelsCalled(name) {
    if (name === undefined || name === null) return this.models
    if (typeof name !== 'string') throw badRequest('model', 'model must be a string')
    const named = this.models.filter(({ id }) => id === name.trim())
    if (named.length > 0) return named
    if (name.trim() === '' || OPENAI_MODEL.test(name.trim())) return this.models
    const ids = this.models.map(({ id }) => id)
    throw notFound('model_not_found', 'model', ids)
  }

  /**
   * @param {Model[]} [models]
   * @returns {Promise<Entry[]>}
   */
  async voices(models = this.models) {
    /** @type {Map<string, Entry>} */
    const entries = new Map()
    for (const model of this.models) {
      const own = (model.info.voices.length > 0 ? model.info.voices : [model.id]).map((name) => [name])
      for (const [name, file] of [...own, ...(await this.library.list(model))]) {
        const id = entries.has(name) ? `${model.id}:${name}` : name
        entries.set(id, { id, name, model, file })
      }
    }
    return [...entries.values()].filter(({ model }) => models.includes(model))
  }

  /**
   * Of the models, the first that has the voice speaks.
   * @param {Model[]} models
   * @param {any} given A name, `{ id }`, a blend, or nothing.
   * @returns {Promise<Speaker>}
   */
  async speaker(models, given) {
    const asked = given?.id ?? given ?? ''
    if (typeof asked !== 'string' && (typeof asked !== 'object' || Array.isArray(asked)))
      throw badRequest('voice', 'voice must be a name, or an object of names with weights')
    const trimmed = typeof asked === 'string' ? asked.trim().normalize() : asked
    if (trimmed === '') return { model: models[0] }
    const entries = await this.voices(models)
    const aliased = this.#aliases.has(trimmed) && this.#listed(entries, this.#aliases.get(trimmed) ?? '')
    const speaker = await (aliased || this.#listed(entries, trimmed))
    if (speaker) return speaker
    const similar = OPENAI_VOICES.get(trimmed)
    if (similar) return { model: models[0], voice: similar.find((name) => models[0].info.voices.includes(name)) }
    const ids = entries.map(({ id }) => id)
    throw notFound('voice_not_found', 'voice', ids)
  }

  /**
   * @param {Entry[]} entries
   * @param {string | object} voice
   * @returns {Speaker | Promise<Speaker> | undefined}
   */
  #listed(entries, voice) {
    const entry = typeof voice === 'string' ? entries.find((entry) => answersTo(entry, voice)) : undefined
    if (entry) {
      const { model, name, file } = entry
      if (file) return this.library.read(file).then((cloned) => ({ model, voice: cloned }))
      return { model, voice: model.info.voices.includes(name) ? name : undefined }
    }
    const blend = blendOf(voice)
    const hasAll = (/** @type {Model} */ { info }) => blend?.every(([name]) => info.voices.includes(name))
    const model = [...new Set(entries.map(({ model }) => model))].find(hasAll)
    return model && { model, voice: /** @type {Record<string, number>} */ (Object.fromEntries(blend ?? [])) }
  }

  /** @param {Entry} entry */
  languagesOf({ model, name }) {
    const own = model.catalogued.filter(({ voice }) => voice === name).map(({ language }) => language)
    return own.length > 0 ? own : [...model.info.languages]
  }
}

module.exports = { Directory, answersTo }
