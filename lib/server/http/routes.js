'use strict'
// Every route of the API. The router and the OpenAPI description both follow from this table.

const { addVoice, convertVoice, createSpeech, preview } = require('./actions')
const { health, listModels, listVoices, metrics, removeVoice, showModel } = require('./lists')
const { describeApi } = require('./openapi')

/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Service } from '../service'
 *
 * @typedef {object} Call
 * @property {Service} service
 * @property {string} route
 * @property {IncomingMessage} incoming
 * @property {ServerResponse} outgoing
 * @property {string} [id] From the path.
 * @property {string} [model] From the query.
 *
 * @typedef {(call: Call) => Response | Promise<Response>} Handler
 *
 * @typedef {object} Route
 * @property {string} method
 * @property {string} path
 * @property {string} summary
 * @property {Handler} handle
 * @property {boolean} [isOpen] It needs no key.
 * @property {string} [takes] The schema of its body.
 * @property {string} gives The schema of its answer.
 */

/** @type {Handler} */
const openApi = ({ service }) => Response.json(describeApi(ROUTES, service.settings))

/** @type {(line: string, handle: Handler, summary: string, more: Pick<Route, 'isOpen' | 'takes' | 'gives'>) => Route} */
function route(line, handle, summary, more) {
  const [method, path] = line.split(' ')
  return { method, path, handle, summary, ...more }
}

/** @type {Route[]} */
const ROUTES = [
  route('POST /v1/audio/speech', createSpeech, 'Speak a text', { takes: 'SpeechRequest', gives: 'Speech' }),
  route('POST /v1/audio/preview', preview, 'Show how a text would be read', { takes: 'Reading', gives: 'Preview' }),
  route('POST /v1/audio/conversions', convertVoice, 'Say a recording again in another voice', {
    takes: 'ConversionForm',
    gives: 'Speech',
  }),
  // Open WebUI sends no key for its two lists.
  route('GET /v1/audio/voices', listVoices, 'List the voices', { gives: 'Voices', isOpen: true }),
  route('POST /v1/audio/voices', addVoice, 'Clone a voice into the library', { takes: 'VoiceForm', gives: 'Voice' }),
  route('DELETE /v1/audio/voices/{id}', removeVoice, 'Remove a cloned voice', { gives: 'Removal' }),
  route('GET /v1/audio/models', listModels, 'List the models', { gives: 'Models', isOpen: true }),
  route('GET /v1/models', listModels, 'List the models', { gives: 'Models' }),
  route('GET /v1/models/{id}', showModel, 'Describe a model', { gives: 'Model' }),
  route('GET /v1', health, 'Open a connection ahead of a request', { gives: 'Health', isOpen: true }),
  route('GET /health', health, 'Say whether the server takes requests', { gives: 'Health', isOpen: true }),
  route('GET /metrics', metrics, 'Give metrics for Prometheus', { gives: 'Metrics' }),
  route('GET /openapi.json', openApi, 'Describe this API', { gives: 'Description', isOpen: true }),
]

module.exports = { ROUTES }
