'use strict'
// Runs one command: results go to standard output, all else to standard error, and no failure shows a stack.

const { constants } = require('node:os')
const { version } = require('../../package.json')
const { parseArguments } = require('./arguments')
const commands = require('./commands')
const { commandHelp, programHelp } = require('./help')
const { writeStandardOutput } = require('./output')
const { Terminal, printable } = require('./terminal')
const { usageError } = require('./usage')

const STOP_SIGNALS = /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])

/** @param {string[]} words */
async function main(words) {
  // The write that failed reports it.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})
  const stop = new AbortController()
  for (const name of STOP_SIGNALS) process.on(name, () => (stop.signal.aborted ? exitBy(name) : stop.abort(name)))

  let terminal = new Terminal(process.stderr)
  // Until the arguments are known to parse.
  let json = words.includes('--json')
  try {
    const [name = '--help', ...rest] = words[0] === 'help' ? [...words.slice(1, 2), '--help'] : words
    if (name === '--help' || name === '-h') return await print(programHelp(commands))
    if (name === '--version') return await print(version)
    const command = commandNamed(name)
    const { operands, options } = parseArguments(command, rest)
    if (options.help) return await print(commandHelp(name, command))

    json = options.json
    terminal = new Terminal(process.stderr, options)
    const watchers = { signal: stop.signal, onProgress: terminal.onProgress }
    const result = await command.run({ operands, options, terminal, watchers })
    terminal.clear()
    if (result === undefined) return
    const text = json ? JSON.stringify(result, undefined, 2) : printable(command.describe(result, options))
    if (command.hasFailed?.(result)) process.exitCode = 1
    // There, the audio has taken standard output.
    if (result.output !== '-') await print(text)
    else if (json || !options.quiet || options.timings) terminal.note(text)
  } catch (error) {
    terminal.clear()
    if (stop.signal.aborted) exitBy(stop.signal.reason)
    process.exitCode = report(/** @type {NodeJS.ErrnoException} */ (error), terminal, json)
  }
}

/** @param {string} name */
function commandNamed(name) {
  if (Object.hasOwn(commands, name)) return commands[name]
  throw usageError(`There is no command '${name}'. The commands are: ${Object.keys(commands).join(', ')}`)
}

/** @param {string} text */
function print(text) {
  return writeStandardOutput(`${text}\n`)
}

/**
 * @param {NodeJS.ErrnoException} error
 * @param {Terminal} terminal
 * @param {boolean} json
 * @returns {number} The exit status.
 */
function report({ code = 'ERR_INTERNAL', message }, terminal, json) {
  // The reader has had enough, as `head` has: the status of a program that SIGPIPE ended.
  if (code === 'EPIPE') return 141
  terminal.note(json ? JSON.stringify({ error: { code, message } }) : `breeze-tts: ${message}`)
  return code === 'ERR_INVALID_OPTION' ? 2 : 1
}

/** @param {NodeJS.Signals} name */
function exitBy(name) {
  // A shell leaves its loop only if the program died of the signal. The other exit listeners have run by then.
  process.on('exit', () => {
    process.removeAllListeners(name)
    if (process.platform !== 'win32') process.kill(process.pid, name)
  })
  process.exit(128 + constants.signals[name])
}

module.exports = { main }
