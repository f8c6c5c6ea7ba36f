'use strict'
// The routes that need no engine.

const { version } = require('../../../package.json')
const { isTrusted } = require('../access')
const { answersTo } = require('../directory')
const { Refusal } = require('../errors')
const { SPEECH, fieldName } = require('../fields')

/**
 * @import { Directory, Entry } from '../directory'
 * @import { Model } from '../models'
 * @import { Call, Handler } from './routes'
 */

const STARTED = Math.floor(Date.now() / 1000)

/** @type {(model: Model, directory: Directory) => object} */
function describeModel(model, { library }) {
  const { family, sampleRate, languages, license, options } = model.info
  return {
    id: model.id,
    object: 'model',
    created: STARTED,
    owned_by: 'breeze-tts',
    family,
    sample_rate: sampleRate,
    languages,
    license,
    options: options.filter((name) => name in SPEECH).map(fieldName),
    converts: options.includes('reference'),
    clones: library.serves(model),
  }
}

/** @type {(entry: Entry, directory: Directory) => object} */
function describeVoice(entry, directory) {
  const { id, name, model, file } = entry
  const languages = directory.languagesOf(entry)
  return { id, object: 'audio.voice', name, model: model.id, languages, cloned: file !== undefined }
}

/**
 * OpenAI's clients read `data`, and others the list's own name.
 * @type {(name: string, data: object[]) => Response}
 */
const listOf = (name, data) => Response.json({ object: 'list', data, [name]: data })

/** @type {Handler} */
const listModels = ({ service: { directory } }) =>
  listOf(
    'models',
    directory.models.map((model) => describeModel(model, directory)),
  )

/** @type {Handler} */
const showModel = ({ service: { directory }, id }) =>
  Response.json(describeModel(directory.modelsCalled(id)[0], directory))

/** @param {Call} call */
async function listVoices({ service: { directory, settings }, incoming, model }) {
  const entries = await directory.voices(directory.modelsCalled(model))
  // A cloned voice's name is often a person's.
  const shown = isTrusted(incoming, settings) ? entries : entries.filter(({ file }) => !file)
  return listOf(
    'voices',
    shown.map((entry) => describeVoice(entry, directory)),
  )
}

/** @param {Call} call */
async function removeVoice({ service: { directory }, id = '', model }) {
  const entries = await directory.voices(directory.modelsCalled(model))
  const entry = entries.find((entry) => entry.file && answersTo(entry, id.normalize()))
  if (!entry?.file) throw new Refusal(404, 'voice_not_found', 'The library has no such voice')
  await directory.library.remove(entry.file)
  return Response.json({ id: entry.id, object: 'audio.voice', deleted: true })
}

/** @type {Handler} */
const health = ({ service: { isDraining } }) =>
  Response.json({ status: isDraining ? 'draining' : 'ok', version }, { status: isDraining ? 503 : 200 })

/** @param {Call} call */
const metrics = async ({ service }) =>
  new Response(await service.metrics.report(service.state), {
    headers: { 'Content-Type': service.metrics.contentType },
  })

module.exports = { describeVoice, health, listModels, listVoices, metrics, removeVoice, showModel }
