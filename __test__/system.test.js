'use strict'
// When the system refuses, stalls or kills.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { test } = require('node:test')
const { Audio } = require('..')
const { DEFAULT_MODEL, RUNTIMES, load, madeUpClip, miniature, runHost, scratch } = require('./support/engines')
const { start, succeed } = require('./support/programs')

const NEEDS_LINUX = { skip: process.platform !== 'linux' && 'It uses prlimit, or files without a name' }
const NEEDS_PIPES = { skip: process.platform === 'win32' && 'Windows and Wine have no mkfifo' }

async function newPipe() {
  const pipe = path.join(fs.mkdtempSync(path.join(scratch, 'pipe-')), 'clip.wav')
  await succeed('mkfifo', [pipe])
  return pipe
}

test('where the system refuses threads, an engine works with fewer', NEEDS_LINUX, async (t) => {
  // Where another user can read it.
  const model = path.join(os.tmpdir(), `breeze-${process.pid}.gguf`)
  fs.writeFileSync(model, fs.readFileSync((await miniature()).gguf))
  t.after(() => fs.rmSync(model))
  assert.deepEqual(await runHost(RUNTIMES.Node, 'scarcity', ['threads', model]), { threads: [4, 1], isSame: true })
})

test('a load that finds no descriptor free says so, and the next one works', NEEDS_LINUX, async () => {
  const { code, message, ...rest } = await runHost(RUNTIMES.Node, 'scarcity', ['descriptors', (await miniature()).gguf])
  assert.deepEqual([code, rest], ['ERR_IO', { speaksAfterwards: true }])
  assert.match(message, /too many open files/i)
})

test('a silent pipe as a clip holds up neither abort, dispose nor exit', NEEDS_PIPES, async () => {
  const parameters = [(await miniature('breeze')).gguf, await newPipe()]
  assert.deepEqual(await runHost(RUNTIMES.Node, 'piped-clip', parameters), ['ABORT_ERR', 'ERR_DISPOSED'])
})

test(
  'a clip comes through a pipe whose writer is late, and a voice file that is a pipe is refused',
  NEEDS_PIPES,
  async (t) => {
    const [engine, pipe] = [await load(t, { model: (await miniature('breeze')).gguf }), await newPipe()]
    const wav = new Audio({ samples: madeUpClip(), sampleRate: 24_000 }).toWav({ bitDepth: 32 })
    const cloning = engine.createVoice({ audio: pipe, text: 'Hi.' })
    await fs.promises.writeFile(pipe, wav)
    assert.deepEqual((await cloning).toBytes(), (await engine.createVoice({ audio: wav, text: 'Hi.' })).toBytes())
    for (const name of ['breeze', 'chatterbox', 'supertonic']) {
      const other = await load(t, { model: (await miniature(name)).gguf })
      await assert.rejects(other.synthesize('Hi.', { voice: pipe }), { code: /ERR_INVALID_OPTION|ERR_IO/ })
    }
  },
)

test('a conversion that is killed leaves nothing behind', NEEDS_LINUX, async () => {
  const folder = fs.mkdtempSync(path.join(scratch, 'killed-'))
  const parameters = [path.join(__dirname, 'hosts', 'killed.js'), DEFAULT_MODEL, path.join(folder, 'model.gguf')]
  assert.equal((await start(process.execPath, parameters).ended).signal, 'SIGKILL')
  assert.deepEqual(fs.readdirSync(folder), [])
})
