'use strict'
// A destination that is written bit by bit. A file gets its name only once it is whole.

const fs = require('node:fs')
const { BreezeError } = require('../errors')
const { DraftFile } = require('../files')

/**
 * @typedef {object} Output
 * @property {(data: Uint8Array | string) => Promise<void>} write
 * @property {() => Promise<void>} finish
 */

/**
 * @param {string} name A path, or `-` for standard output.
 * @returns {Promise<Output>}
 */
async function openOutput(name) {
  if (name === '-') return { write: writeStandardOutput, finish: async () => {} }
  return isSpecial(name) ? openDirectly(name) : openDraft(name)
}

/**
 * Whether it is standard output, a device or a named pipe, which must not be replaced and cannot be rewritten.
 * @param {string} name
 */
function isSpecial(name) {
  return name === '-' || (fs.existsSync(name) && !fs.statSync(name).isFile())
}

/** @type {Output['write']} */
function writeStandardOutput(data) {
  return new Promise((resolve, reject) =>
    process.stdout.write(data, (error) => (error ? reject(fileError('write', 'standard output', error)) : resolve())),
  )
}

/**
 * @param {string} name
 * @returns {Promise<Output>}
 */
async function openDirectly(name) {
  const explain = (/** @type {unknown} */ error) => Promise.reject(fileError('write', name, error))
  const handle = await fs.promises.open(name, 'w').catch(explain)
  return { write: (data) => handle.writeFile(data).catch(explain), finish: () => handle.close().catch(explain) }
}

/**
 * @param {string} name
 * @returns {Promise<Output>}
 */
async function openDraft(name) {
  const draft = new DraftFile(name)
  process.on('exit', () => draft.discard())
  // So that a wrong path fails now.
  await draft.append(new Uint8Array(0))
  return { write: (data) => draft.append(Buffer.from(data)), finish: () => draft.publish() }
}

/**
 * @param {'read' | 'write'} verb
 * @param {string} name
 * @param {unknown} cause
 */
function fileError(verb, name, cause) {
  const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause)
  if (code === 'EPIPE') return cause
  const reason = /^\w+: ([^,]+),/.exec(message)?.[1] ?? message
  return new BreezeError('ERR_IO', `Cannot ${verb} ${name}: ${reason}`, { cause })
}

module.exports = { fileError, isSpecial, openOutput, writeStandardOutput }
