'use strict'
// Other runtimes than the one that runs the tests, each with the packed package. They are installed on first use.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, describe, test } = require('node:test')

const { inspect } = require('../..')
const { modelNames } = require('../../lib/tools')
const { installTools } = require('../../scripts/conda')
const { DEFAULT_MODEL, NOTHING_HELD, miniature } = require('../support/engines')
const { installPacked } = require('../support/install')
const { API_TESTS, addTests, runTests } = require('../support/installed-tests')
const { installNpmProgram } = require('../support/npm-tools')
const { scratchFolder, start, succeed } = require('../support/programs')
const { IMPORT, expectedSpeech, speakingTo } = require('../support/speaking')
const { assertWholeApiWorks } = require('../support/whole-api')

const installNode = (version) => path.join(installTools(`node-${version}`, [`nodejs=${version}`]), 'bin', 'node')
const HOSTS = [
  { name: 'Node', version: '22.22.3', install: installNode, flags: [] },
  { name: 'Node', version: '24.16.0', install: installNode, flags: [] },
  {
    name: 'Bun',
    version: '1.5.0',
    install: (version) => installNpmProgram('bun', version, '@oven', 'bin/bun'),
    flags: ['--no-install'],
  },
  {
    name: 'Deno',
    version: '2.9.6',
    install: (version) => installNpmProgram('deno', version, '@deno', 'deno'),
    // The manual's permissions, and no more.
    flags: ['run', '--no-prompt', '--allow-ffi', '--allow-read'],
  },
]
const EXIT_MOMENTS = ['loading', 'speaking', 'disposing', 'collecting an engine', 'collecting a stream', 'threads']

const env = { DENO_DIR: scratchFolder(), DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' }
let project, installed, defaultGguf

before(async () => {
  project = await installPacked()
  defaultGguf = (await inspect(DEFAULT_MODEL)).path
  installed = addTests(project)
})

for (const { name, version, install, flags } of HOSTS) {
  describe(`${name} ${version}`, () => {
    let executable
    before(async () => {
      executable = await install(version)
      assert.ok((await succeed(executable, ['--version'], { env })).stdout.includes(version))
    })

    /** Runs a program, which must end with `expected` and without a word on standard error. Gives what it printed. */
    async function run(file, parameters = [], { expected = 0, variables } = {}) {
      const options = { cwd: project, env: { ...env, ...variables } }
      const { status, signal, stdout, stderr } = await start(executable, [...flags, file, ...parameters], options).ended
      assert.deepEqual({ status, signal, stderr }, { status: expected, signal: null, stderr: '' }, parameters.join(' '))
      return stdout
    }
    const runProgram = (program, ...rest) => run(path.join(installed, '__test__', 'hosts', `${program}.js`), ...rest)

    test("the default voice and every miniature give the same floats as in the tests' Node", async () => {
      const models = [defaultGguf]
      for (const model of modelNames()) models.push((await miniature(model)).gguf)
      for (const model of models) {
        const out = path.join(scratchFolder(), 'out.wav')
        fs.writeFileSync(path.join(project, 'speak.mjs'), IMPORT + speakingTo(out, model, { bitDepth: 32 }))
        await run('speak.mjs')
        assert.ok((await expectedSpeech(model, { bitDepth: 32 })).equals(fs.readFileSync(out)), model)
      }
    })

    test('it downloads, streams, cancels, converts and disposes, and then holds nothing', async (t) => {
      await assertWholeApiWorks(t, async (folder, variables) =>
        JSON.parse(await runProgram('whole-api', [folder], { variables })),
      )
    })

    test('50 workers that are terminated during load and speech leave nothing', async () => {
      const result = JSON.parse(await runProgram('terminations', [defaultGguf, '50']))
      assert.deepEqual(result, { held: NOTHING_HELD, speaks: true })
    })

    test('workers share weights, which outlive the worker that opened them', async () => {
      const { weights, together, ...result } = JSON.parse(await runProgram('sharing', [defaultGguf]))
      assert.deepEqual(result, { same: [true, true], held: NOTHING_HELD })
      assert.equal(together.engines, 2)
      assert.ok(together.bytes < 1.5 * weights, `${together.bytes} bytes for two engines, ${weights} of weights`)
    })

    for (const moment of EXIT_MOMENTS) {
      test(`an explicit exit is clean: ${moment}`, async () => {
        for (const delay of ['0', '2', '5', '15', '60'])
          assert.equal(await runProgram('exit', [moment, defaultGguf, delay], { expected: 7 }), '')
      })
    }

    test('a live engine and an unread stream do not keep the process alive', async () => {
      assert.equal(await runProgram('exit', ['idle', (await miniature()).gguf]), '')
    })

    for (const file of name === 'Node' ? API_TESTS : [])
      test(`${file}.test.js`, (t) => runTests(t, [executable], installed, file))
  })
}
