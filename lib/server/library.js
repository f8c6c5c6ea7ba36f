'use strict'
// Cloned voices, as the files that `voice.save` writes, in one folder. It is read for each request, so that files can
// be put there by hand, and several servers can share it.

const fs = require('node:fs/promises')
const path = require('node:path')
const { BreezeError, Voice } = require('../..')
const { Refusal, badRequest } = require('./errors')

/** @import { Model } from './models' */

/** For each family that clones. @type {Record<string, string | undefined>} */
const EXTENSIONS = { chatterbox: '.voice', breeze: '.breeze' }
/** What is safe as a file's name everywhere. It has none of the marks by which a request blends or qualifies voices. */
const NAME = /^(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[\p{L}\p{N}][\p{L}\p{M}\p{N} _-]{0,47}(?<! )$/iu
const MOST_VOICES = 1000

/** @param {Model} model */
const extensionOf = ({ info }) => EXTENSIONS[info.family.split('-')[0]]

/** @type {(cause: any) => never} */
function failed(cause) {
  throw new BreezeError('ERR_IO', `The folder of voices cannot be used: ${cause.message}`, { cause })
}

class VoiceLibrary {
  #folder
  /** The files that are being made, in lower case. @type {Set<string>} */
  #coming = new Set()

  /** @param {string | undefined} folder */
  constructor(folder) {
    this.#folder = folder
  }

  async prepare() {
    if (this.#folder !== undefined) await fs.mkdir(this.#folder, { recursive: true }).catch(failed)
  }

  /** @param {Model} model */
  serves(model) {
    return this.#folder !== undefined && extensionOf(model) !== undefined
  }

  /**
   * @param {Model} model
   * @returns {Promise<Map<string, string>>} The path of each voice, by its name.
   */
  async list(model) {
    const [folder, extension] = [this.#folder, extensionOf(model)]
    if (folder === undefined || extension === undefined) return new Map()
    const entries = await fs.readdir(folder, { withFileTypes: true }).catch(failed)
    const files = entries.filter(
      (entry) => entry.name.endsWith(extension) && (entry.isFile() || entry.isSymbolicLink()),
    )
    const named = files.map(({ name }) => [path.basename(name, extension).normalize(), path.join(folder, name)])
    return new Map(/** @type {[string, string][]} */ (named.filter(([name]) => NAME.test(name)).sort()))
  }

  /** @param {string} file From {@link list}. */
  async read(file) {
    return new Voice(await fs.readFile(file).catch(failed))
  }

  /** @param {string} file From {@link list}. */
  async remove(file) {
    await fs.rm(file, { force: true }).catch(failed)
  }

  /**
   * Never replaces a voice.
   * @param {Model} model
   * @param {string} name
   * @param {() => Promise<Voice>} clone Called once the name is known to be good.
   */
  async add(model, name, clone) {
    const extension = extensionOf(model)
    if (extension === undefined) throw badRequest('model', `${model.id} cannot clone. Chatterbox and Breeze can`)
    if (this.#folder === undefined)
      throw new Refusal(403, 'no_voice_library', 'To keep voices, the server needs --voices and a folder')
    if (!NAME.test(name)) throw badRequest('name', 'A name has 1 to 48 letters, digits, spaces, hyphens or underscores')
    // Some file systems ignore case.
    const [lowerCase, taken] = [name.toLowerCase(), new Refusal(409, 'voice_exists', `There is a voice called ${name}`)]
    const checkFree = async () => {
      const stored = [...(await this.list(model)).keys()]
      if ([...stored, ...model.info.voices].some((other) => other.toLowerCase() === lowerCase)) throw taken
      if (stored.length >= MOST_VOICES)
        throw new Refusal(409, 'library_full', `The library has its limit of ${MOST_VOICES} voices. Remove one`)
    }
    if (this.#coming.has(lowerCase + extension)) throw taken
    this.#coming.add(lowerCase + extension)
    try {
      await checkFree()
      const voice = await clone()
      // Cloning takes seconds, in which another server may have taken the name.
      await checkFree()
      await voice.save(path.join(this.#folder, name + extension))
    } finally {
      this.#coming.delete(lowerCase + extension)
    }
  }
}

module.exports = { VoiceLibrary }
