'use strict'
// How well text is read, on public data. `npm run sets` lists what is wrong.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { english, givenNames, homographs } = require('../quality/sets/measures')
const { load, miniature } = require('./support/engines')

const SETS = path.join(__dirname, '..', '..', 'shared', 'sets')
const NEEDS_SETS = { skip: !fs.existsSync(SETS) && 'needs ../shared' }

async function assertShare(t, least, measure) {
  const { total, wrong } = await measure(await load(t, { model: (await miniature('kokoro')).gguf }))
  t.diagnostic(`${total - wrong.length} of ${total}`)
  assert.ok(total >= 200 && 1 - wrong.length / total >= least, wrong.join('\n'))
}

test("97% of NeMo's English cases are acceptable", NEEDS_SETS, (t) =>
  assertShare(t, 0.97, (engine) => english(engine, SETS)),
)

for (const language of ['en-US', 'en-GB']) {
  test(`94% of the homographs that were held out of training are right in ${language}`, NEEDS_SETS, (t) =>
    assertShare(t, 0.94, (engine) => homographs(engine, SETS, language)),
  )
}

test('97% of common given names are right', (t) => assertShare(t, 0.97, givenNames))
