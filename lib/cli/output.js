'use strict'
// A destination that is written as the speech comes. A file gets its name only once it is whole.

const fs = require('node:fs')
const { BreezeError } = require('../errors')
const { DraftFile } = require('../files')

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
  const status = await fs.promises.stat(name).catch(() => undefined)
  // A device or a named pipe must not be replaced.
  return status && !status.isFile() ? openDirectly(name) : openDraft(name)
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
  let length = 0
  /** @type {Output['write']} */
  const write = async (data) => {
    const bytes = typeof data === 'string' ? Buffer.from(data) : data
    await draft.write(bytes, length)
    length += bytes.length
  }
  // So that a wrong path fails now.
  await write('')
  return {
    write,
    async finish(header) {
      if (header) await draft.write(header, 0)
      await draft.publish()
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
