'use strict'
// Voices in other languages, and the programs that make their phonemes.

const fs = require('node:fs')
const path = require('node:path')
const { alterVoice } = require('../../quality/sets/piper-voice')
const { miniature, scratch } = require('./engines')

const hasEspeak = (process.env.PATH ?? '')
  .split(path.delimiter)
  .some((folder) => fs.existsSync(path.join(folder, 'espeak-ng')))
const NEEDS_ESPEAK = { skip: !hasEspeak && 'needs espeak-ng' }

/** The load options of Piper's miniature, set to read the language that eSpeak NG calls `voice`. */
async function piperIn(voice, change = () => ({})) {
  const settings = (own) => ({ espeak: { voice }, language: { code: voice }, ...change(own) })
  const folder = fs.mkdtempSync(path.join(scratch, 'voice-'))
  return { model: alterVoice((await miniature('piper')).checkpoint, folder, settings), cacheDir: scratch }
}

module.exports = { NEEDS_ESPEAK, piperIn }
