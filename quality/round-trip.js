'use strict'
// For the Python checks: `FORMAT RATE FILE...` encodes files of 32-bit floats, and has ffmpeg decode them in place.

const fs = require('node:fs')
const { Audio } = require('../index')
const { decode } = require('./ffmpeg')

async function main() {
  const [format, rate, ...files] = process.argv.slice(2)
  for (const file of files) {
    const [samples, sampleRate] = [new Float32Array(Uint8Array.from(fs.readFileSync(file)).buffer), Number(rate)]
    const bytes = await new Audio({ samples, sampleRate }).encode(
      /** @type {import('../index').AudioFormat} */ (format),
    )
    fs.writeFileSync(file, decode(bytes, { format, rawRate: sampleRate, to: sampleRate }).samples)
  }
}

void main()
