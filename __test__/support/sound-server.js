'use strict'
// A PulseAudio server of the test's own, with two sinks that play to nobody and can be recorded.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { NOISE_RATE } = require('./noise')
const { scratchFolder, start } = require('./programs')
const { floatsOf } = require('./samples')

const hasSoundServer = () => process.platform === 'linux' && spawnSync('pulseaudio', ['--version']).status === 0

async function startSoundServer() {
  const folder = scratchFolder('pulse-')
  const socket = path.join(folder, 'socket')
  const env = { HOME: folder, XDG_RUNTIME_DIR: folder, XDG_CONFIG_HOME: folder, PULSE_SERVER: `unix:${socket}` }
  // Without rewinds, what a sink has played stays in its recording.
  const sink = (name) =>
    `module-null-sink sink_name=${name} sink_properties=device.description=${name} ` +
    `format=float32le rate=${NOISE_RATE} channels=1 norewinds=1`
  const modules = [sink('First'), sink('Second'), `module-native-protocol-unix auth-anonymous=1 socket=${socket}`]
  const flags = ['-n', '--daemonize=no', '--exit-idle-time=-1', '--use-pid-file=no', '--disable-shm']
  const server = start('pulseaudio', [...flags, ...modules.map((module) => `--load=${module}`)], { env })
  for (const deadline = Date.now() + 30_000; !fs.existsSync(socket); await sleep(10))
    assert.ok(Date.now() < deadline && server.child.exitCode === null, 'PulseAudio did not start')

  /** Gives the result of `work`, and what a sink played meanwhile, from its first sound to its last. */
  async function record(work, name = 'First') {
    const format = ['--format=float32le', `--rate=${NOISE_RATE}`, '--channels=1', '--latency-msec=20']
    const { child, ended } = start('parec', [`--device=${name}.monitor`, ...format], { env })
    try {
      await once(child.stdout, 'data')
      const result = await work()
      // Until silence has followed whatever was still on its way.
      for (let bytes = 0; bytes < 0.3 * 4 * NOISE_RATE;) bytes += (await once(child.stdout, 'data'))[0].length
      child.kill()
      const { bytes } = await ended
      const all = floatsOf(bytes.subarray(0, bytes.length - (bytes.length % 4)))
      return { result, heard: all.slice(all.findIndex(Boolean), all.findLastIndex(Boolean) + 1) }
    } finally {
      child.kill()
    }
  }

  return { env, record, stop: () => (server.child.kill('SIGKILL'), server.ended) }
}

module.exports = { hasSoundServer, startSoundServer }
