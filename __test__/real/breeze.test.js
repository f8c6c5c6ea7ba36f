'use strict'
// `npm run test:real -- breeze`: downloads 7.7 GB, needs 11 GB more of disk, and takes about half an hour on a CPU.
// BREEZE_REAL_CHECKPOINT names a copy that is already on disk.

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { after, before, test } = require('node:test')

const { Engine, convert, quantize } = require('../../index')
const { assertPassesCheck } = require('../support/check')

const PASSAGE =
  'The ferry left the harbour at six, just as the first shops were raising their shutters. Most passengers stayed ' +
  'inside with their coffee, but a few stood at the stern to watch the coast sink slowly into the mist. Seagulls ' +
  'followed the ship for some miles, hoping for scraps, and then lost interest. By seven the sea was as smooth as ' +
  'glass. A schoolteacher sketched the distant islands, two sisters shared a basket of sandwiches, and the captain ' +
  'announced, with some satisfaction, that they would reach the southern pier sixteen minutes ahead of schedule.'

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-real-'))
const source = path.join(scratch, 'f16.gguf')

/** The share of the energy above a quarter of the sample rate, in decibels, through a windowed half-band filter. */
function topEnd(samples) {
  const reach = 32
  const taps = Array.from({ length: 2 * reach + 1 }, (_, index) => {
    const offset = index - reach
    const ideal = offset === 0 ? 0.5 : -Math.sin((Math.PI * offset) / 2) / (Math.PI * offset)
    return ideal * Math.cos((Math.PI * offset) / (2 * reach)) ** 2
  })
  let [high, all] = [0, 0]
  for (let start = 0; start + taps.length <= samples.length; start++) {
    high += taps.reduce((sum, tap, index) => sum + tap * samples[start + index], 0) ** 2
    all += samples[start + reach] ** 2
  }
  return 10 * Math.log10(high / all)
}

before(() => convert(process.env.BREEZE_REAL_CHECKPOINT ?? 'breeze', source))
after(() => fs.rmSync(scratch, { recursive: true, force: true }))

test('the token ids and the greedy frames are the published ones', () => {
  // The public API shows neither, so a Rust test looks.
  const filter = 'the_real_weights_give_the_published_tokens_and_frames'
  const printed = execFileSync('cargo', ['test', '--release', '--lib', filter, '--', '--ignored'], {
    cwd: path.join(__dirname, '..', '..'),
    env: { ...process.env, BREEZE_REAL_GGUF: source },
    encoding: 'utf8',
  })
  assert.match(printed, /\b1 passed/)
})

test('it passes the check at Q8_0', async () => {
  await assertPassesCheck([source, '--quantization', 'q8_0', '--cache-dir', scratch])
})

for (const depth of ['f16', 'q8_0', 'q6_k', 'q4_k', 'q3_k', 'q2_k']) {
  test(`a long passage with a ${depth} depth decoder`, async (t) => {
    const model = path.join(scratch, `depth-${depth}.gguf`)
    await quantize(source, model, { type: 'q8_0', depth })
    const engine = await Engine.load(model)
    t.after(() => engine.dispose().then(() => fs.rmSync(model)))
    const { samples, duration, warnings } = await engine.synthesize(PASSAGE, { seed: 1, normalize: false })
    const third = Math.floor(samples.length / 3)
    const [all, first, last] = [samples, samples.subarray(0, third), samples.subarray(-third)].map((part) =>
      topEnd(part).toFixed(1),
    )
    t.diagnostic(`${duration} s. Energy above 6 kHz: ${all} dB (first third ${first} dB, last third ${last} dB)`)
    assert.deepEqual(warnings, [])
    assert.ok(duration > 20 && duration < 55, `${duration} s is not the length of the passage`)
  })
}
