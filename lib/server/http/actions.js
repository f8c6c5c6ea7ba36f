'use strict'
// The routes that need an engine.

const { Refusal, badRequest } = require('../errors')
const { CONVERSION, checkText, encodingIn } = require('../fields')
const { checkSeconds, encodedParts, planOf, speak, told } = require('../speech')
const { readJson, withUpload } = require('./bodies')
const { deliver, deliveryIn } = require('./delivery')
const { describeVoice } = require('./lists')

/**
 * @import { SpeechProgress } from '../../../index'
 * @import { Fields } from '../fields'
 * @import { Work } from '../work'
 * @import { Call, Handler } from './routes'
 */

/** By this header, `@hono/node-server` knows that the answer has been written without it. */
const alreadySent = () => new Response(null, { headers: { 'x-hono-already-sent': 'true' } })

/**
 * @param {Call} call
 * @param {(work: Work) => Promise<Response | void>} task It gives an answer, unless it has written one.
 */
async function answer({ service, route, incoming: { socket }, outgoing }, task) {
  // A slow model is silent for longer than a client may be.
  socket.setTimeout(0)
  try {
    return (await service.run(route, socket, task)) ?? alreadySent()
  } catch (error) {
    if (!outgoing.headersSent) throw error
    // In HTTP/1.0, which proxies speak, an orderly close would mean that the audio is whole.
    if (!socket.destroyed) socket.resetAndDestroy()
    return alreadySent()
  } finally {
    if (!outgoing.headersSent) socket.setTimeout(2000 * service.settings.timeout)
  }
}

/** @param {Call} call */
async function createSpeech(call) {
  const fields = await readJson(call)
  const [text, encoding, delivery] = [
    checkText(fields.input, call.service.settings),
    encodingIn(fields),
    deliveryIn(fields),
  ]
  const plan = await planOf(call.service, fields)
  return answer(call, (work) => deliver(call, work, speak(work, plan, text, encoding), encoding.format, delivery))
}

/** @param {Call} call */
async function preview(call) {
  const fields = await readJson(call)
  const text = checkText(fields.input, call.service.settings)
  const { model, options, warnings } = await planOf(call.service, fields)
  return answer(call, async (work) => {
    const pieces = await (await work.engine(model)).preview(text, { ...options, signal: work.signal })
    return Response.json({ pieces: pieces.map((piece) => ({ ...piece, warnings: told(piece.warnings) })), warnings })
  })
}

/**
 * Those of the models that the request leaves open which can clone, and so convert.
 * @param {Call} call
 * @param {Fields} fields
 */
function cloningModels({ service }, fields) {
  const models = service.directory.modelsCalled(fields.model).filter(({ info }) => info.options.includes('reference'))
  if (models.length === 0) throw badRequest('model', 'This needs a model that clones voices: Chatterbox or Breeze')
  return models
}

/** @type {Handler} */
const addVoice = (call) =>
  withUpload(call, 'audio_sample', async (fields, audio) => {
    const { directory } = call.service
    const [[model], name] = [cloningModels(call, fields), (fields.name ?? '').trim().normalize()]
    return answer(call, async (work) => {
      const clone = async () =>
        (await work.engine(model)).createVoice({ audio, text: fields.text, signal: work.signal })
      await directory.library.add(model, name, clone)
      const entry = (await directory.voices([model])).find((entry) => entry.file && entry.name === name)
      if (!entry) throw new Refusal(409, 'voice_removed', 'The voice was removed as soon as it had been added')
      return Response.json({ ...describeVoice(entry, directory), created_at: Math.floor(Date.now() / 1000) })
    })
  })

/** @type {Handler} */
const convertVoice = (call) =>
  withUpload(call, 'file', async (fields, audio) => {
    const [encoding, delivery] = [encodingIn(fields), deliveryIn(fields)]
    const choices = { models: cloningModels(call, fields), declared: CONVERSION }
    const { model, options } = await planOf(call.service, fields, choices)
    return answer(call, async (work) => {
      const onProgress = (/** @type {SpeechProgress} */ { total }) => checkSeconds(total / 1000, work)
      const engine = await work.engine(model)
      const converted = await engine.convertVoice(
        { audio, text: fields.text },
        { ...options, onProgress, signal: work.signal },
      )
      await deliver(call, work, encodedParts(work, [converted], encoding, []), encoding.format, delivery)
    })
  })

module.exports = { addVoice, convertVoice, createSpeech, preview }
