'use strict'
// The two sides of the benchmark. Each runs in a process of its own, so that neither counts the other's memory.

const { spawn } = require('node:child_process')
const path = require('node:path')
const readline = require('node:readline')
const { setTimeout: sleep } = require('node:timers/promises')

const { interpreter, pythonEnvironment } = require('../quality/python')

/** Lets the threads of the side that ran last stop spinning. */
const SETTLE_MILLISECONDS = 100
const ONNX_RUNTIME = { name: 'ONNX Runtime', requirements: 'bench/requirements.txt' }

/**
 * What a file in families/ describes.
 * @typedef {object} Workload
 * @property {string} name
 * @property {import('../index').LoadOptions} load
 * @property {string} text About ten seconds of speech.
 * @property {string} [phonemes] The same in the model's symbols. Speed is then timed on these.
 * @property {import('../index').SpeechOptions} [options]
 * @property {object} [baseline] Settings for baselines/FAMILY.py. Without them there is no comparison.
 * @property {{ name: string, requirements: string }} [rival] What the baseline runs on, if not ONNX Runtime.
 * @property {number} [rounds] Fewer than usual, for a slow model.
 */

/**
 * What a file in families/ exports. `synthetic` writes a real-size random checkpoint and gives its folder, and
 * `alone` says that no baseline will run.
 * @typedef {(tools: { synthetic: (name: string) => string, alone?: boolean }) => Workload[] | Promise<Workload[]>} Family
 */

/** @typedef {{ seconds: number, audioSeconds: number, peakBytes: number, timings?: Record<string, number> }} Answer */

class Contender {
  /**
   * @param {string} program
   * @param {string} script
   * @param {object} load The command that loads the model.
   */
  constructor(program, script, load) {
    this.script = script
    this.loadCommand = load
    this.child = spawn(program, [path.join(__dirname, script)], {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: pythonEnvironment,
    })
    // A worker that dies is reported by `send`, when its output ends.
    this.child.on('error', (error) => console.error(error.message))
    this.child.stdin.on('error', () => {})
    this.closed = new Promise((resolve) => this.child.on('close', resolve))
    this.lines = readline.createInterface({ input: this.child.stdout })[Symbol.asyncIterator]()
  }

  /**
   * @param {'load' | 'speak' | 'firstAudio'} action
   * @param {object} command
   * @returns {Promise<Answer>}
   */
  async ask(action, command) {
    await sleep(SETTLE_MILLISECONDS)
    return this.send(action, command)
  }

  /**
   * At once, for what is not timed.
   * @param {string} action
   * @param {object} command
   * @returns {Promise<any>}
   */
  async send(action, command) {
    this.child.stdin.write(`${JSON.stringify({ action, ...command })}\n`)
    const { value, done } = await this.lines.next()
    if (done) throw new Error(`${this.script} ended without an answer to '${action}'`)
    return JSON.parse(value)
  }

  load() {
    return this.ask('load', this.loadCommand)
  }

  async close() {
    this.child.stdin.end()
    await this.closed
  }
}

/**
 * A function for each side that starts a fresh process: this engine's, then the baseline's if there is one.
 * @param {string} family
 * @param {Workload} workload
 * @param {number} threads
 * @returns {(() => Contender)[]}
 */
function starters(family, { load, baseline: settings, rival = ONNX_RUNTIME }, threads) {
  const ours = () =>
    new Contender(process.execPath, 'engine-worker.js', { options: { device: 'cpu', ...load, threads } })
  const theirs = () =>
    new Contender(interpreter(rival.requirements), 'baseline_worker.py', { family, settings, threads })
  return settings ? [ours, theirs] : [ours]
}

module.exports = { Contender, ONNX_RUNTIME, starters }
