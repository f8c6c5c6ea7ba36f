'use strict'
// Measures how text is read, and lists what is wrong. It needs eSpeak NG.
//
//   npm run sets -- FOLDER
//
// FOLDER has nemo/LANGUAGE.txt (NVIDIA's NeMo-text-processing, Apache-2.0) as lines of `kind~written~spoken`,
// homographs/train.tsv and wordids.tsv (Gorman, Mazovetskiy and Nikolaev, 2018; Apache-2.0), and
// piper-phonemes/test_LANGUAGE.jsonl (rhasspy/piper, MIT).

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { Engine } = require('../../index')
const { writeSynthetic } = require('../../tools/synthetic/index')
const { detection, phonemeErrors } = require('./languages')
const { givenNames, homographs, readings } = require('./measures')

/**
 * @param {string} name
 * @param {import('./measures').Score} score
 */
function show(name, { total, wrong }) {
  console.log(`${name}: ${total - wrong.length} of ${total} (${(100 - (100 * wrong.length) / total).toFixed(1)}%)`)
  for (const line of wrong) console.log(`  ${line}`)
}

/**
 * No weights are needed to read text, so the models are miniatures.
 * @param {string} sets
 * @param {string} cacheDir
 */
async function measure(sets, cacheDir) {
  const names = ['kokoro', 'chatterbox-multilingual', 'supertonic', 'piper']
  for (const name of names) await writeSynthetic(name, path.join(cacheDir, name), { miniature: true })
  const load = (/** @type {string} */ name) => Engine.load({ model: path.join(cacheDir, name), cacheDir })
  const engines = await Promise.all(names.slice(0, 3).map(load))
  const [kokoro, chatterbox, supertonic] = engines
  for (const language of ['en', 'de', 'es', 'fr', 'it', 'pt', 'zh']) {
    const cases = await readings(chatterbox, sets, language)
    show(`NeMo's cases, ${language} (${cases.asPublished} exactly as published)`, cases)
  }
  show('Homographs, American', await homographs(kokoro, sets, 'en-US'))
  show('Homographs, British', await homographs(kokoro, sets, 'en-GB'))
  show('Given names', await givenNames(kokoro))
  show("Languages told among Supertonic's", await detection(supertonic, sets))
  await Promise.all(engines.map((engine) => engine.dispose()))
  const shares = await phonemeErrors(path.join(cacheDir, 'piper'), sets)
  console.log(
    `Symbols unlike Piper's: ${shares.map(({ name, share }) => `${name} ${(100 * share).toFixed(1)}%`).join(', ')}`,
  )
}

const [sets] = process.argv.slice(2)
if (!sets) throw new Error('Name the folder of the sets')
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-sets-'))
void measure(sets, scratch).finally(() => fs.rmSync(scratch, { recursive: true }))
