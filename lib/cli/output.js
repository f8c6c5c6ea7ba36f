'use strict'
// A destination that is written as the speech comes. A file gets its name only once it is whole.

const { randomUUID } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { BreezeError } = require('../errors')

/**
 * @typedef {object} Output
 * @property {(data: Uint8Array | string) => Promise<void>} write
 * @property {(header?: Uint8Array) => Promise<void>} finish Where it can, puts `header` over the first bytes.
 */

/**
 * @param {string} name A path, or `-` for standard output.
 * @returns {Promise<Output>}
 */
async function openOutput(name) {
  if (name === '-') return { write: writeStandardOutput, finish: async () => {} }
  const explain = (/** @type {unknown} */ error) => Promise.reject(fileError('write', name, error))
  const { write, finish } = await openFile(name).catch(explain)
  return { write: (data) => write(data).catch(explain), finish: (header) => finish(header).catch(explain) }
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
async function openFile(name) {
  const existing = fs.statSync(name, { throwIfNoEntry: false })
  if (existing && !existing.isFile()) {
    // A device or a named pipe must not be replaced.
    const handle = await fs.promises.open(name, 'w')
    return { write: (data) => handle.writeFile(data), finish: () => handle.close() }
  }
  const target = existing ? fs.realpathSync(name) : name
  const partial = path.join(path.dirname(target), `.breeze-tts-${randomUUID()}.partial`)
  process.on('exit', () => fs.rmSync(partial, { force: true }))
  const handle = await fs.promises.open(partial, 'wx', existing?.mode)
  return {
    write: (data) => handle.writeFile(data),
    async finish(header) {
      if (header) await handle.write(header, 0, header.length, 0)
      await handle.close()
      await fs.promises.rename(partial, target)
    },
  }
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

module.exports = { fileError, openOutput, writeStandardOutput }
