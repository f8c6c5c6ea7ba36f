'use strict'
// How well text is read, on public data. `npm run sets` lists what is wrong.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { detection, phonemeErrors } = require('../quality/sets/languages')
const { givenNames, homographs, readings } = require('../quality/sets/measures')
const { load, miniature } = require('./support/engines')
const { NEEDS_ESPEAK } = require('./support/languages')

const SETS = path.join(__dirname, '..', '..', 'shared', 'sets')
const NEEDS_SETS = { skip: !fs.existsSync(SETS) && 'needs ../shared' }

async function assertShare(t, least, measure, model = 'kokoro') {
  const { total, wrong } = await measure(await load(t, { model: (await miniature(model)).gguf }))
  t.diagnostic(`${total - wrong.length} of ${total}`)
  assert.ok(total >= 28 && 1 - wrong.length / total >= least, wrong.join('\n'))
}

for (const [language, least] of Object.entries({ en: 97, de: 90, es: 90, fr: 90, it: 90, pt: 90, zh: 90 })) {
  test(`${least}% of NeMo's cases are acceptable in ${language}`, NEEDS_SETS, (t) =>
    assertShare(t, least / 100, (engine) => readings(engine, SETS, language), 'chatterbox-multilingual'),
  )
}

test('the language of 99% of single sentences is told', NEEDS_SETS, (t) =>
  assertShare(t, 0.99, (engine) => detection(engine, SETS), 'supertonic'),
)

test(
  "our phonemes are within 1% of Piper's in 24 of 28 languages",
  { skip: NEEDS_SETS.skip || NEEDS_ESPEAK.skip },
  async () => {
    const shares = await phonemeErrors((await miniature('piper')).checkpoint, SETS)
    assert.equal(shares.length, 28)
    assert.ok(shares.filter(({ share }) => share <= 0.01).length >= 24, JSON.stringify(shares))
  },
)

for (const language of ['en-US', 'en-GB']) {
  test(`94% of the homographs that were held out of training are right in ${language}`, NEEDS_SETS, (t) =>
    assertShare(t, 0.94, (engine) => homographs(engine, SETS, language)),
  )
}

test('97% of common given names are right', (t) => assertShare(t, 0.97, givenNames))
