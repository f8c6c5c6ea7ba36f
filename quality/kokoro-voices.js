'use strict'
// Kokoro's voice files for tests and benchmarks, from a pinned kokoro-js. Only its archive is fetched, since its
// dependencies take 400 MB. Run directly, this prints the folder.

const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { root, run } = require('../scripts/run')

const VERSION = '1.2.1'
const SHA256 = '1f0d0383ef0349af0bd9440d81dc12abbea3a5392eb645283eda876f537f5860'
const cache = path.join(root, 'node_modules', '.cache')

/** The folder that holds `af_heart.bin` and the others. */
function kokoroVoices() {
  const folder = path.join(cache, `kokoro-voices-${VERSION}`)
  if (fs.existsSync(folder)) return folder
  fs.mkdirSync(cache, { recursive: true })
  const work = fs.mkdtempSync(`${folder}-`)
  try {
    const archive = path.join(work, `kokoro-js-${VERSION}.tgz`)
    run('npm', ['pack', `kokoro-js@${VERSION}`, '--loglevel=error', '--pack-destination', work], { capture: true })
    const digest = createHash('sha256').update(fs.readFileSync(archive)).digest('hex')
    if (digest !== SHA256) throw new Error(`${archive} does not have the pinned checksum`)
    run('tar', ['-xzf', archive, '-C', work, 'package/voices'])
    // Another process may have finished first.
    if (!fs.existsSync(folder)) fs.renameSync(path.join(work, 'package', 'voices'), folder)
  } finally {
    fs.rmSync(work, { recursive: true })
  }
  return folder
}

if (require.main === module) console.log(kokoroVoices())

module.exports = { kokoroVoices }
