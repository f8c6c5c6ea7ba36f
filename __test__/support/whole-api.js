'use strict'
// What hosts/whole-api.js must report in any runtime.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { NOTHING_HELD, load, miniature, scratch } = require('./engines')
const { serveHub } = require('./hub')

/** `run(folder, env)` runs that program, and gives its result. */
async function assertWholeApiWorks(t, run) {
  const hub = await serveHub((await miniature()).checkpoint)
  t.after(hub.close)
  const folder = fs.mkdtempSync(path.join(scratch, 'whole-api-'))
  const { lengths, stages, ...result } = await run(folder, hub.env)
  const [aborted, refused] = ['AbortError ABORT_ERR', 'BreezeError ERR_INVALID_OPTION']
  assert.deepEqual(result, {
    phases: ['download', 'convert'],
    failures: [aborted, aborted, aborted, refused, 'BreezeError ERR_IO', refused, 'BreezeError ERR_DISPOSED'],
    device: 'CPU',
    held: NOTHING_HELD,
  })
  const expected = await (await load(t)).synthesize('Hello there. Goodbye.', { seed: 1 })
  assert.ok(fs.readFileSync(path.join(folder, 'speech.wav')).equals(expected.toWav()))
  const { length } = expected.samples
  assert.deepEqual(lengths, { streamed: length, whole: length, wav: 44 + 2 * length })
  assert.ok(stages.some(({ types }) => types.q8_0 > 0))
}

module.exports = { assertWholeApiWorks }
