'use strict'
// What `play` gives a real sound server, recorded from its sinks.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { RUNTIMES, load, miniature, runHost, scratch } = require('./support/engines')
const { NOISE_RATE, noise } = require('./support/noise')
const { CLI, start, succeed } = require('./support/programs')
const { assertAgrees } = require('./support/samples')
const { hasSoundServer, startSoundServer } = require('./support/sound-server')

const HOST = path.join(__dirname, 'hosts', 'play.js')

for (const [name, runtime] of Object.entries(RUNTIMES)) {
  describe(`in ${name}, play`, { skip: !hasSoundServer() && 'needs PulseAudio' }, () => {
    let server
    before(async () => (server = await startSoundServer()))
    after(() => server.stop())
    const play = (...parameters) => runHost(runtime, 'play', parameters, { env: server.env })

    test('starts with the first chunk, and gives every sample with no gap, on the device that is named', async () => {
      const devices = await play('devices')
      assert.deepEqual(devices, [
        { name: 'First', isDefault: true },
        { name: 'Second', isDefault: false },
      ])
      const { result, heard } = await server.record(() => play('chunks', 'Second'), 'Second')
      assert.deepEqual(result, { outcome: 'played', startedEarly: true, position: 2 })
      assertAgrees(heard, noise(2), Infinity)
    })

    test("resamples to the device's rate", async () => {
      const { heard } = await server.record(() => play('resampled'))
      const middle = heard.subarray(2400, -2400)
      // A sine of 1 kHz is zero when samples half a period apart are added.
      const residue = middle.subarray(12).reduce((most, sample, at) => Math.max(most, Math.abs(sample + middle[at])), 0)
      assert.ok(Math.abs(heard.length - NOISE_RATE) < 5 && residue < 1e-3 && Math.max(...middle) > 0.49, `${residue}`)
    })

    test('pauses where it says, and loses nothing', async () => {
      const { result, heard } = await server.record(() => play('pause'))
      assert.deepEqual([result.paused, result.later], Array(2).fill(heard.indexOf(0) / NOISE_RATE))
      assertAgrees(heard.filter(Boolean), noise(1.5), Infinity)
    })

    test('is silent within 100 ms of an abort, and closes its source', async (t) => {
      const { result, heard } = await server.record(() => play('abort'))
      assert.deepEqual([result.outcome, result.isClosed], ['ABORT_ERR', true])
      const overrun = heard.length / NOISE_RATE - result.position
      t.diagnostic(`${(overrun * 1000).toFixed()} ms`)
      assert.ok(Math.abs(overrun) < 0.1, `${overrun} s`)
    })

    test('plays what a source gave before it failed', async () => {
      const { result, heard } = await server.record(() => play('failingSource'))
      assert.equal(result, 'The source failed')
      assertAgrees(heard, noise(0.3), Infinity)
    })

    test('ends with its thread', async () => {
      const { result, heard } = await server.record(() => play('terminated'))
      assert.ok(result === 'terminated' && heard.length > 0 && heard.length < NOISE_RATE, `${heard.length}`)
    })

    test('lets the process exit, and refuses an unknown device', async () => {
      assert.equal(await play('exit'), 'leaving')
      assert.equal(await play('refused', 'Third'), 'ERR_DEVICE')
    })
  })
}

describe('with a server of its own,', { skip: !hasSoundServer() && 'needs PulseAudio' }, () => {
  test('play fails when that goes away', async () => {
    const server = await startSoundServer()
    const { child, ended } = start(process.execPath, [HOST, 'endless'], { env: server.env })
    await once(child.stdout, 'data')
    await server.stop()
    const { stdout, stderr, status } = await ended
    assert.deepEqual({ stdout, stderr, status }, { stdout: '"playing"\n"ERR_DEVICE"\n', stderr: '', status: 0 })
  })

  test('say --play fails too, and leaves no file', async () => {
    const [server, cwd] = [await startSoundServer(), fs.mkdtempSync(path.join(scratch, 'say-'))]
    const words = [
      CLI,
      'say',
      `😀 ${'On and on. '.repeat(500)}`,
      '--play',
      '-o',
      'a.wav',
      '-m',
      (await miniature()).gguf,
    ]
    const { child, ended } = start(process.execPath, words, { cwd, env: server.env })
    // The warning comes with the first chunk.
    await once(child.stderr, 'data')
    await server.stop()
    const { stderr, status } = await ended
    assert.match(stderr, /^breeze-tts: .*sound device/m)
    assert.deepEqual([status, fs.readdirSync(cwd)], [1, []])
  })

  test('say --play plays, and writes a file only if one is named', async (t) => {
    const server = await startSoundServer()
    t.after(server.stop)
    const audio = await (await load(t)).synthesize('Hi.', { seed: 1, sampleRate: NOISE_RATE })
    const say = ['say', 'Hi.', '--play', '-m', (await miniature()).gguf, '--seed=1', `--sample-rate=${NOISE_RATE}`]
    for (const files of [[], ['hi.wav']]) {
      const cwd = fs.mkdtempSync(path.join(scratch, 'say-'))
      const words = [CLI, ...say, '--device=cpu', ...files.map((file) => `--output=${file}`)]
      const { heard } = await server.record(() => succeed(process.execPath, words, { cwd, env: server.env }))
      assertAgrees(heard.filter(Boolean), audio.samples.filter(Boolean), Infinity)
      assert.deepEqual(fs.readdirSync(cwd), files)
      for (const file of files) assert.ok(audio.toWav().equals(fs.readFileSync(path.join(cwd, file))))
    }
  })
})

describe(
  'with no sound device,',
  { skip: process.platform !== 'linux' && 'only Linux can be made to have none' },
  () => {
    const env = { PULSE_SERVER: `unix:${path.join(scratch, 'nobody')}`, ALSA_CONFIG_PATH: os.devNull }

    test('play fails with ERR_DEVICE, and prints nothing', async () => {
      assert.equal(await runHost(RUNTIMES.Node, 'play', ['refused'], { env }), 'ERR_DEVICE')
    })

    test('say --play says so, and leaves no file', async () => {
      const cwd = fs.mkdtempSync(path.join(scratch, 'say-'))
      const words = [CLI, 'say', 'Hi. '.repeat(50), '--play', '-o', 'hi.wav', '-m', (await miniature()).gguf]
      const { status, stderr } = await start(process.execPath, words, { cwd, env }).ended
      assert.match(stderr, /^breeze-tts: No sound device .*\n$/)
      assert.deepEqual([status, fs.readdirSync(cwd)], [1, []])
    })

    test('the addon asks for no sound library', async () => {
      const addon = path.join(__dirname, '..', 'prebuilds', require('../lib/platform').platform, 'breeze-tts.node')
      const { stdout } = await succeed('readelf', ['--dynamic', addon])
      assert.match(stdout, /NEEDED/)
      assert.doesNotMatch(stdout, /asound|pulse|jack|pipewire/)
    })
  },
)
