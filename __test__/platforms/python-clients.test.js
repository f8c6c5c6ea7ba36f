'use strict'
// The clients of quality/clients get speech from the server, and whisper understands it.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { SENTENCES } = require('../../quality/listening')
const { interpreter } = require('../../quality/python')
const { assertIntelligible } = require('../support/hearing')
const { root } = require('../support/install')
const { scratchFolder, succeed } = require('../support/programs')
const { startServer } = require('../support/server')

/** The server takes no seed from these clients, so a few hundred words are needed for a steady error rate. */
const TEXTS = SENTENCES.map((_, index) =>
  [0, 1, 2].map((part) => SENTENCES[(3 * index + part) % SENTENCES.length]).join(' '),
)

test("PyPI's openai and wyoming, Pipecat and LiveKit get intelligible speech", async (t) => {
  const answers = []
  // The two frameworks need different versions of what they share.
  for (const name of ['pipecat', 'livekit']) {
    const python = interpreter(`quality/clients/requirements-${name}.txt`)
    const { url, wyomingUrl } = await startServer(t, { models: ['piper'], apiKey: 'secret', wyoming: 0 })
    const file = path.join(scratchFolder(), 'answers.json')
    const input = JSON.stringify({ url, wyomingUrl, key: 'secret', texts: TEXTS.slice(answers.length), file })
    await succeed(python, [path.join(root, 'quality', 'clients', `with_${name}.py`)], { input })
    for (const { audio, ...answer } of JSON.parse(fs.readFileSync(file)))
      answers.push({ ...answer, bytes: Buffer.from(audio, 'base64') })
  }
  t.diagnostic(answers.map(({ name }) => name).join('; '))
  assert.equal(answers.length, 12)
  assertIntelligible(answers)
})
