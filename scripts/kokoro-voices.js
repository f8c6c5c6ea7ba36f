'use strict'
// Kokoro's voice files for tests and benchmarks, from a pinned kokoro-js. Only its archive is fetched, since its
// dependencies take 400 MB. Run directly, this prints the folder.

const { execFileSync, execSync } = require('node:child_process')
const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')

const VERSION = '1.2.1'
const SHA256 = '1f0d0383ef0349af0bd9440d81dc12abbea3a5392eb645283eda876f537f5860'
const cache = path.join(__dirname, '..', 'node_modules', '.cache')

/** The folder that holds `af_heart.bin` and the others. */
function kokoroVoices() {
  const folder = path.join(cache, `kokoro-voices-${VERSION}`)
  if (fs.existsSync(folder)) return folder
  fs.mkdirSync(cache, { recursive: true })
  const cwd = fs.mkdtempSync(`${folder}-`)
  try {
    const archive = `kokoro-js-${VERSION}.tgz`
    // Through a shell, because npm is a batch file on Windows.
    execSync(`npm pack kokoro-js@${VERSION} --ignore-scripts --loglevel error`, { cwd })
    const digest = createHash('sha256').update(fs.readFileSync(path.join(cwd, archive)))
    if (digest.digest('hex') !== SHA256) throw new Error(`${archive} does not have the pinned checksum`)
    execFileSync('tar', ['-xzf', archive, 'package/voices'], { cwd })
    // Another process may have finished first.
    if (!fs.existsSync(folder)) fs.renameSync(path.join(cwd, 'package', 'voices'), folder)
  } finally {
    fs.rmSync(cwd, { recursive: true })
  }
  return folder
}

if (require.main === module) console.log(kokoroVoices())

module.exports = { kokoroVoices }
