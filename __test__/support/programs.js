'use strict'

const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

const CLI = path.join(__dirname, '..', '..', 'bin', 'breeze-tts.js')

/** A folder outside the checkout, which is removed at exit. By default its name has a space and letters beyond ASCII. */
function scratchFolder(prefix = 'breeze Zoë 语音-') {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), prefix)))
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Starts a program. `ended` gives its status and all that it wrote. */
function start(program, parameters, { env, ...options } = {}) {
  // There, npm is a batch file, which only a shell can start.
  if (program === 'npm' && process.platform === 'win32') {
    const npm = path.join(path.dirname(process.execPath), 'node_modules', 'npm', 'bin', 'npm-cli.js')
    return start(process.execPath, [npm, ...parameters], { env, ...options })
  }
  const child = spawn(program, parameters, { timeout: 300_000, env: { ...process.env, ...env }, ...options })
  const [output, errors] = [child.stdout, child.stderr].map((stream) => {
    const parts = []
    stream?.on('data', (part) => parts.push(part))
    return parts
  })
  const ended = once(child, 'close').then(([status, signal]) => {
    const bytes = Buffer.concat(output)
    return { status, signal, bytes, stdout: bytes.toString(), stderr: Buffer.concat(errors).toString() }
  })
  return { child, ended }
}

/** Runs a program to its end, which must be a success. */
async function succeed(program, parameters, { input, ...options } = {}) {
  const { child, ended } = start(program, parameters, options)
  child.stdin.end(input)
  const result = await ended
  assert.equal(result.status, 0, `${program} ${parameters.join(' ')}\n${result.stderr}${result.stdout.slice(0, 2000)}`)
  return result
}

module.exports = { CLI, scratchFolder, start, succeed }
