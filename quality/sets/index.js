'use strict'
// Measures how text is read, and lists what is wrong.
//
//   npm run sets -- FOLDER
//
// FOLDER has nemo/en.txt (NVIDIA's NeMo-text-processing, Apache-2.0) as lines of `kind~written~spoken`, and
// homographs/train.tsv and wordids.tsv (Gorman, Mazovetskiy and Nikolaev, 2018; Apache-2.0).

const { Engine } = require('../../index')
const { english, givenNames, homographs } = require('./measures')

async function main() {
  const [sets] = process.argv.slice(2)
  if (!sets) throw new Error('Name the folder of the sets')
  const engine = await Engine.load('kokoro')
  const cases = await english(engine, sets)
  const scores = {
    [`English cases (${cases.asPublished} exactly as published)`]: cases,
    'Homographs, American': await homographs(engine, sets, 'en-US'),
    'Homographs, British': await homographs(engine, sets, 'en-GB'),
    'Given names': await givenNames(engine),
  }
  await engine.dispose()
  for (const [name, { total, wrong }] of Object.entries(scores)) {
    console.log(`${name}: ${total - wrong.length} of ${total} (${(100 - (100 * wrong.length) / total).toFixed(1)}%)`)
    for (const line of wrong) console.log(`  ${line}`)
  }
}

void main()
