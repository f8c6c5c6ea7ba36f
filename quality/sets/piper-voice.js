'use strict'
// A Piper voice with other settings, for languages whose own voices cannot be had. Its speech is not that language's.

const fs = require('node:fs')
const path = require('node:path')

/**
 * Copies the voice in the folder `checkpoint` to `folder`, which it gives back.
 * @param {string} checkpoint
 * @param {string} folder
 * @param {(settings: Record<string, any>) => object} change Gives the settings that differ.
 */
function alterVoice(checkpoint, folder, change) {
  fs.cpSync(checkpoint, folder, { recursive: true })
  const file = path.join(folder, fs.readdirSync(folder).filter((name) => name.endsWith('.onnx.json'))[0])
  const settings = JSON.parse(fs.readFileSync(file, 'utf8'))
  fs.writeFileSync(file, JSON.stringify({ ...settings, ...change(settings) }))
  return folder
}

module.exports = { alterVoice }
