'use strict'

const assert = require('node:assert/strict')
const { decode } = require('../../quality/ffmpeg')
const { SAMPLE_RATE, judge } = require('../../quality/listening')

/** Has whisper-base transcribe `{ name, text, bytes, format, rate }`s. The last two matter only for bare samples. */
function assertIntelligible(answers) {
  const clips = answers.map(({ name, text, bytes, format, rate = 24_000 }) => {
    const { samples } = decode(bytes, { format, rawRate: rate, to: SAMPLE_RATE })
    // The error rate is over all clips, so each must also be heard to its end.
    return { name, text, samples, ending: text.split(' ').at(-1) }
  })
  assert.equal(judge(clips, { script: 'quality/wer.py', requirements: 'quality/requirements-wer.txt' }), 0)
}

module.exports = { assertIntelligible }
