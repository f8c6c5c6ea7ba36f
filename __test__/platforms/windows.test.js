'use strict'
// The package for Windows, installed and run by node.exe under Wine.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { inspect } = require('../..')
const { buildCross } = require('../../scripts/build-cross')
const piperCases = require('../fixtures/piper/expected.json')
const { ENDLESS_TEXT, miniature } = require('../support/engines')
const { pack } = require('../support/install')
const { API_TESTS, addTests, runTests } = require('../support/installed-tests')
const { assertWorksBesideLlama } = require('../support/llama')
const { scratchFolder, start, succeed } = require('../support/programs')
const { assertSpeaksAsHere } = require('../support/speaking')
const { WINE, addToSystem, setUpWine, windowsPath } = require('../support/wine')

const PLATFORM = 'win32-x64'
/** Every Windows 10 has these. Those that start with `api-ms-win-crt` are its own C runtime. */
const OF_THE_SYSTEM =
  /^(api-ms-win-[\w-]+|advapi32|bcrypt\w*|combase|crypt32|kernel32|ntdll|ole\w*32|shell32|ws2_32)\.dll$/i

const project = scratchFolder()
let built, installed, node

before(async () => {
  built = buildCross(PLATFORM)
  node = await setUpWine()
  for (const voice of Object.keys(piperCases)) if (voice !== 'miniature') await inspect(`piper/${voice}`)
  const npm = path.join((await succeed('npm', ['root', '--global'])).stdout.trim(), 'npm', 'bin', 'npm-cli.js')
  const tarballs = (await pack(PLATFORM)).map(windowsPath)
  fs.writeFileSync(path.join(project, 'package.json'), '{ "private": true }')
  await succeed(WINE, [node[1], windowsPath(npm), 'install', '--offline', '--no-audit', ...tarballs], { cwd: project })
  installed = addTests(project, PLATFORM)
})

test("no file needs the Visual C++ runtime, or has the name of another program's ggml", async () => {
  const files = fs.readdirSync(built).filter((name) => /\.(node|dll)$/.test(name))
  for (const file of files) {
    assert.match(file, /^breeze-/)
    const { stdout } = await succeed('objdump', ['--private-headers', path.join(built, file)])
    const imports = [...stdout.matchAll(/DLL Name: (\S+)/g)].map(([, name]) => name)
    const foreign = imports.filter((name) => !OF_THE_SYSTEM.test(name) && !files.includes(name))
    assert.deepEqual({ foreign, hasImports: imports.length > 0 }, { foreign: [], hasImports: true }, file)
  }
})

test('the default voice and every miniature speak as on Linux', (t) => assertSpeaksAsHere(t, node, project))

test('it works beside node-llama-cpp, whichever is loaded first', () =>
  assertWorksBesideLlama(node, project, 'win-x64'))

test('Ctrl-C in mid-speech ends the command line, and leaves its folder as it was', async () => {
  const folder = scratchFolder()
  const cwd = path.join(folder, 'output')
  fs.mkdirSync(cwd)
  fs.writeFileSync(path.join(folder, 'text.txt'), ENDLESS_TEXT.repeat(10))
  fs.writeFileSync(path.join(cwd, 'speech.wav'), 'from before')
  const files = [node[1], path.join(installed, 'bin', 'breeze-tts.js'), (await miniature()).gguf]
  const [program, script, model] = files.map((file) => `"${windowsPath(file)}"`)
  const env = { COMMAND: `${program} ${script} say --model ${model} --file ../text.txt` }
  const { child, ended } = start(WINE, [await addToSystem('ctrl-c.c', 'ctrl-c.exe')], { cwd, env })
  const isSpeaking = () => fs.readdirSync(cwd).some((name) => fs.statSync(path.join(cwd, name)).size > 10_000)
  while (!isSpeaking() && child.exitCode === null) await sleep(20)
  fs.writeFileSync(path.join(folder, 'press'), '')
  const { status, stderr } = await ended
  assert.deepEqual({ status, stderr, files: fs.readdirSync(cwd) }, { status: 130, stderr: '', files: ['speech.wav'] })
  assert.equal(fs.readFileSync(path.join(cwd, 'speech.wav'), 'utf8'), 'from before')
})

for (const name of [...API_TESTS, 'windows']) test(`${name}.test.js`, (t) => runTests(t, node, installed, name))

// Wine's timers are as fine as Linux's.
for (const name of ['stream', 'cancel', 'concurrency']) {
  const coarse = () => [...node, '--require=./__test__/hosts/coarse-timers.js']
  test(`${name}.test.js, with timers that tick every 15.6 ms`, (t) => runTests(t, coarse(), installed, name))
}
