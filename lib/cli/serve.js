'use strict'

const { once } = require('node:events')
const { SERVING } = require('../server/settings')
const { pick } = require('./flags')
const format = require('./format')
const { writeStandardOutput } = require('./output')
const { printable } = require('./terminal')

/** @import { LogEntry, SpeechServer } from '../../server' */

/** @param {LogEntry} entry */
function describeEntry({ route, outcome, model, characters, seconds, firstAudio, detail }) {
  const facts = [
    model,
    characters && `${characters} characters`,
    seconds && `${format.duration(seconds)} of audio`,
    firstAudio && `the first after ${Math.round(1000 * firstAudio)} ms`,
    detail,
  ].filter(Boolean)
  return [new Date().toISOString(), route, outcome, facts.join(', ')].join(' ').trim()
}

/** @param {SpeechServer} server */
function describeServer({ url, wyomingUrl, models }) {
  return format.table([
    ['Studio', url],
    ['OpenAI base URL', `${url}/v1`],
    ...(wyomingUrl ? [['Wyoming', wyomingUrl]] : []),
    ['Models', models.map(({ id }) => id).join(', ')],
  ])
}

/** @type {import('./commands').Command<undefined>} */
module.exports = {
  summary: "Serve speech to OpenAI's clients and to Home Assistant, with a studio page",
  operands: [],
  options: SERVING,
  examples: ['', '-m kokoro -m chatterbox-turbo --voices voices', '--host 0.0.0.0 --allow-keyless --wyoming 10200'],
  async run({ options, terminal, watchers }) {
    const { json, quiet } = options
    const onLog = (/** @type {LogEntry} */ entry) => {
      if (!quiet || entry.detail) terminal.note(json ? JSON.stringify(entry) : describeEntry(entry))
    }
    // The other commands start sooner without the server's libraries.
    const server = await require('../server').serve({ ...pick(options, SERVING), ...watchers, onLog })
    try {
      const { url, wyomingUrl, models } = server
      terminal.noteLicense(...models.map(({ info }) => info))
      const announcement = json
        ? JSON.stringify({ url, wyomingUrl, models: models.map(({ id }) => id) })
        : printable(describeServer(server))
      await writeStandardOutput(`${announcement}\n`)
      if (!watchers.signal.aborted) await once(watchers.signal, 'abort')
      if (!json && !quiet) terminal.note('Finishing the requests that are under way. A second signal stops at once')
    } finally {
      await server.close()
    }
    return undefined
  },
  describe: () => '',
}
