'use strict'
// Random weights never end a sentence, so `maxFrames` sets the length: two seconds, as a CPU is slower than real time.

/** @type {import('../contenders.js').Family} */
module.exports = ({ synthetic }) => [
  {
    name: 'breeze, Q8_0',
    load: { model: synthetic('breeze'), quantization: 'q8_0' },
    text: 'The morning train finally left the station.',
    options: { maxFrames: 25, seed: 1, pauses: false },
    rounds: 3,
  },
]
