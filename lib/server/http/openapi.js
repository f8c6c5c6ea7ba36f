'use strict'
// The API in OpenAPI 3.1. The studio makes its controls from this.

const { version } = require('../../../package.json')
const { CONVERSION, DELIVERY, OUTPUT, SPEECH, fieldName } = require('../fields')
const { MEDIA_TYPES } = require('./delivery')

/**
 * @import { Option, Options } from '../../options/declarations'
 * @import { Settings } from '../settings'
 * @import { Route } from './routes'
 */

const [STRING, NUMBER, INTEGER, BOOLEAN] = ['string', 'number', 'integer', 'boolean'].map((type) => ({ type }))
/** @type {Record<string, object>} */
const BY_TYPE = {
  boolean: BOOLEAN,
  integer: INTEGER,
  name: { ...STRING, minLength: 1 },
  number: NUMBER,
  respellings: { type: 'object', additionalProperties: STRING },
  text: STRING,
}

/** @type {(properties: object, required?: string[]) => object} */
const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required })
/** @param {object} items */
const array = (items) => ({ type: 'array', items })
/** @param {string} name */
const named = (name) => ({ $ref: `#/components/schemas/${name}` })

/** @type {(option: Option) => object} */
function schemaOf({ type, help, range, choices, fields, whenFalse, default: usual, defaultNote }) {
  const bounded = { ...BY_TYPE[type], ...(range && { minimum: range[0], maximum: range[1] }) }
  const own = fields ? object(propertiesOf(fields), []) : choices ? { enum: choices } : bounded
  const shape = whenFalse ? { anyOf: [own, { ...BOOLEAN, description: whenFalse }] } : own
  return { ...shape, description: help, default: usual, 'x-default': defaultNote }
}

/** @type {(declared: Options) => object} */
const propertiesOf = (declared) =>
  Object.fromEntries(Object.entries(declared).map(([name, option]) => [fieldName(name), schemaOf(option)]))

/** @param {Settings} settings */
function schemas({ maxCharacters }) {
  const model = { ...STRING, description: "A listed model. With none, or one of OpenAI's, the voice chooses it" }
  const voice = {
    description: "A listed voice, one of OpenAI's, or a blend of listed voices with weights",
    anyOf: [STRING, object({ id: STRING }), { type: 'object', additionalProperties: NUMBER }],
  }
  const input = { ...STRING, minLength: 1, maxLength: maxCharacters, description: 'Plain text, Markdown or SSML' }
  const recording = { ...STRING, contentMediaType: 'application/octet-stream' }
  const text = { ...STRING, description: 'What is said in the recording' }
  const [reading, output] = [{ model, voice, input, ...propertiesOf(SPEECH) }, propertiesOf({ ...OUTPUT, ...DELIVERY })]
  const [times, strings] = [{ start: NUMBER, end: NUMBER }, array(STRING)]
  const word = { text: STRING, from: INTEGER, to: INTEGER }
  /** @type {(name: string, schema: string) => object} */
  const list = (name, schema) =>
    object({ object: { const: 'list' }, data: array(named(schema)), [name]: array(named(schema)) })
  return {
    Reading: object(reading, ['input']),
    SpeechRequest: object({ ...reading, ...output }, ['input']),
    VoiceForm: object({ name: STRING, audio_sample: recording, text, model }, ['name', 'audio_sample']),
    ConversionForm: object({ file: recording, text, model, voice: STRING, ...propertiesOf(CONVERSION), ...output }, [
      'file',
    ]),
    Speech: object(
      {
        audio: { ...STRING, contentEncoding: 'base64' },
        duration: NUMBER,
        words: array(object({ ...word, ...times })),
        phonemes: array(object({ symbol: STRING, ...times })),
        marks: array(object({ name: STRING, time: NUMBER })),
        warnings: strings,
        subtitles: STRING,
      },
      ['audio', 'duration', 'words', 'warnings'],
    ),
    Preview: object({
      pieces: array(
        object({
          ...Object.fromEntries(
            ['text', 'spoken', 'phonemes', 'letters', 'language', 'cut'].map((key) => [key, STRING]),
          ),
          pause: NUMBER,
          words: array(object({ ...word, spoken: STRING, phonemes: STRING })),
          warnings: strings,
        }),
      ),
      warnings: strings,
    }),
    Model: object({
      id: STRING,
      family: STRING,
      sample_rate: INTEGER,
      languages: strings,
      license: STRING,
      options: strings,
      converts: BOOLEAN,
      clones: BOOLEAN,
    }),
    Models: list('models', 'Model'),
    Voice: object({ id: STRING, name: STRING, model: STRING, languages: strings, cloned: BOOLEAN }),
    Voices: list('voices', 'Voice'),
    Removal: object({ id: STRING, deleted: BOOLEAN }),
    Health: object({ status: { enum: ['ok', 'draining'] }, version: STRING }),
    Metrics: STRING,
    Description: { type: 'object' },
    Error: object({
      error: object({ message: STRING, type: STRING, param: { type: ['string', 'null'] }, code: STRING }),
    }),
  }
}

/** @type {(route: Route, settings: Settings) => object} */
function operationOf({ method, path, summary, isOpen, takes, gives }, { apiKey }) {
  /** @type {(schema: string) => object} */
  const contentOf = (schema) => {
    const type = schema.endsWith('Form') ? 'multipart/form-data' : schema === 'Metrics' ? 'text/plain' : undefined
    const streams = schema === 'Speech' ? [...Object.values(MEDIA_TYPES), 'text/event-stream'] : []
    return {
      ...Object.fromEntries(streams.map((type) => [type, {}])),
      [type ?? 'application/json']: { schema: named(schema) },
    }
  }
  const parameters = [
    ...(path.includes('{id}') ? [{ name: 'id', in: 'path', required: true, schema: STRING }] : []),
    ...(path.includes('/voices') && method !== 'POST' ? [{ name: 'model', in: 'query', schema: STRING }] : []),
  ]
  return {
    summary,
    parameters,
    security: isOpen || apiKey === undefined ? [] : [{ key: [] }],
    requestBody: takes && { required: true, content: contentOf(takes) },
    responses: {
      200: { description: 'Success', content: contentOf(gives) },
      default: { description: 'A failure', content: contentOf('Error') },
    },
  }
}

/** @type {(routes: Route[], settings: Settings) => object} */
function describeApi(routes, settings) {
  /** @type {Record<string, object>} */
  const paths = {}
  for (const route of routes)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route, settings) }
  return {
    openapi: '3.1.0',
    info: { title: 'breeze-tts', version },
    paths,
    components: { schemas: schemas(settings), securitySchemes: { key: { type: 'http', scheme: 'bearer' } } },
  }
}

module.exports = { describeApi }
