'use strict'
// What phonemes cost a warm sentence in each of Kokoro's other languages. It fails at a median of 10 ms.
//
//   npm run bench:phonemes

const { Engine } = require('../index')
const { LANGUAGES } = require('../quality/languages/sentences')
const { median } = require('../quality/sound')

const MOST_MILLISECONDS = 10

async function main() {
  const engine = await Engine.load('kokoro')
  // Until then, a preview takes turns with the loading of the weights.
  await engine.preview('Hello. '.repeat(20_000))
  /** @type {(text: string, options: import('../index').SpeechOptions) => Promise<number>} */
  const time = async (text, options) => {
    const start = performance.now()
    await engine.preview(text, options)
    return performance.now() - start
  }
  const rows = []
  for (const { language, sentences } of LANGUAGES) {
    const [first, warm] = [await time(sentences[0], { language }), /** @type {number[]} */ ([])]
    for (const text of [...sentences, ...sentences, ...sentences]) warm.push(await time(text, { language }))
    const times = { first, median: median(warm), worst: Math.max(...warm) }
    rows.push({
      language,
      ...Object.fromEntries(Object.entries(times).map(([name, ms]) => [name, Number(ms.toFixed(1))])),
    })
    if (times.median >= MOST_MILLISECONDS) process.exitCode = 1
  }
  await engine.dispose()
  console.log('Milliseconds for a whole preview: reading, phonemes and the trips to JavaScript')
  console.table(rows)
}

void main()
