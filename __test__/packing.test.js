'use strict'
// What `npm run package` puts in which package, and under which names.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, describe, test } = require('node:test')

const { packageName } = require('../lib/packages')
const { version } = require('../package.json')
const { AS_ELECTRON, archive } = require('./support/asar')
const { copyCheckout, moduleName } = require('./support/checkout')
const { miniature } = require('./support/engines')
const { installInNewProject, platform, root, tarballName } = require('./support/install')
const { scratchFolder, start, succeed } = require('./support/programs')
const { REQUIRE, expectedSpeech, speakingTo } = require('./support/speaking')

const tarballsIn = (folder) => fs.readdirSync(folder).map((name) => path.join(folder, name))

describe('of several builds', () => {
  const files = [
    'darwin-arm64/breeze-tts.node',
    'darwin-arm64/gpu/libbreeze-ggml-metal.dylib',
    'darwin-x64/breeze-tts.node',
    'darwin-x64/gpu/libbreeze-ggml-metal.dylib',
    'linux-arm64/breeze-tts.node',
    'linux-x64-musl/breeze-tts.node',
    'linux-x64-musl/libbreeze-ggml.so',
    'linux-x64-musl/synthetic',
    'linux-x64/breeze-tts.node',
    'win32-x64/gpu/breeze-ggml-cuda.dll',
  ]
  const pack = copyCheckout({ prefix: 'some-', standIns: Object.fromEntries(files.map((name) => [name, name])) })
  const named = ['darwin-arm64', 'darwin-x64', 'linux-x64', 'linux-x64-musl', 'win32-x64']
  let project

  before(async () => {
    const { folder, status, stderr } = await pack(...named.flatMap((name) => ['--platform', name]))
    assert.equal(status, 0, stderr)
    project = await installInNewProject(['--offline', '--force', ...tarballsIn(folder)])
  })

  /** The stand-ins in a folder, each by where it was built. */
  const standInsUnder = (folder) =>
    fs
      .readdirSync(folder, { recursive: true })
      .filter((name) => /\.(node|so|dll|dylib)$|synthetic/.test(name))
      .map((name) => fs.readFileSync(path.join(folder, name), 'utf8'))
      .sort()

  test('the named platforms are packed, each with its own files, and Metal only for arm64', () => {
    const modules = path.join(project, 'node_modules')
    const packages = fs.readdirSync(modules).filter((name) => name.startsWith('some-'))
    assert.deepEqual(Object.fromEntries(packages.map((name) => [name, standInsUnder(path.join(modules, name))])), {
      'some-darwin-arm64': ['darwin-arm64/breeze-tts.node', 'darwin-arm64/gpu/libbreeze-ggml-metal.dylib'],
      'some-darwin-x64': ['darwin-x64/breeze-tts.node'],
      'some-linux-x64': ['linux-x64/breeze-tts.node'],
      'some-linux-x64-musl': ['linux-x64-musl/breeze-tts.node', 'linux-x64-musl/libbreeze-ggml.so'],
      'some-win32-x64-cuda': ['win32-x64/gpu/breeze-ggml-cuda.dll'],
    })
  })

  test('bare-pack takes those of the hosts that it is given', async () => {
    const [barePack, out] = [path.join(root, 'node_modules', 'bare-pack', 'bin.js'), scratchFolder()]
    fs.writeFileSync(path.join(project, 'app.js'), REQUIRE)
    const flags = ['--host', 'darwin-arm64', '--host', 'linux-x64-musl', '--offload', '--out', `${out}/app.bundle`]
    await succeed(process.execPath, [barePack, ...flags, 'app.js'], { cwd: project })
    assert.deepEqual(standInsUnder(out), [
      'darwin-arm64/breeze-tts.node',
      'darwin-arm64/gpu/libbreeze-ggml-metal.dylib',
      'linux-x64-musl/breeze-tts.node',
      'linux-x64-musl/libbreeze-ggml.so',
    ])
  })

  test('a platform that has no package is refused', async () => {
    const { status, stderr, folder } = await pack('--platform', 'linux-x64-cuda')
    assert.deepEqual([status, fs.readdirSync(folder)], [2, []])
    assert.match(stderr, /no package for linux-x64-cuda, only for darwin-arm64/)
  })
})

test('packing fails for an install over 30 MB, and for a named platform that is not built', async () => {
  const standIns = { 'darwin-x64/breeze-tts.node': Buffer.alloc(28e6), 'win32-x64/breeze-tts.node': Buffer.alloc(30e6) }
  const flags = ['darwin-x64', 'win32-x64', 'linux-arm64'].flatMap((name) => ['--platform', name])
  const { status, stderr } = await copyCheckout({ standIns })(...flags)
  assert.equal(status, 1)
  assert.deepEqual(stderr.match(/^(An install|Nothing).*/gm), [
    'An install on win32-x64 is over 30 MB',
    'Nothing has been built for linux-arm64',
  ])
})

describe('with a scope as the prefix', () => {
  const hasGpuPackage = fs.existsSync(path.join(root, 'npm', `${platform}-vulkan`))
  const out = path.join(scratchFolder(), 'out.wav')
  let tarballs, project, gguf

  before(async () => {
    const standIns = { [`${platform}/gpu/${moduleName('vulkan')}`]: 'no library' }
    tarballs = (await copyCheckout({ prefix: '@acme/tts-', built: true, standIns })()).folder
    project = await installInNewProject(['--offline', ...tarballsIn(tarballs)])
    gguf = (await miniature()).gguf
  })
  const run = (code, cwd = project) => start(process.execPath, ['-e', code], { cwd }).ended

  test('the tarballs and the dependencies have its names', () => {
    const names = ['breeze-tts', `acme-tts-${platform}`, ...(hasGpuPackage ? [`acme-tts-${platform}-vulkan`] : [])]
    assert.deepEqual(fs.readdirSync(tarballs).sort(), names.map(tarballName).sort())
    const manifest = require(path.join(project, 'node_modules', 'breeze-tts', 'package.json'))
    assert.equal(manifest.optionalDependencies['@acme/tts-linux-x64-musl'], version)
    assert.equal(manifest.peerDependencies['@acme/tts-win32-x64-cuda'], version)
    assert.doesNotMatch(JSON.stringify(manifest), /breeze-tts-/)
  })

  test('the install speaks, from an asar archive too', async () => {
    const { folder, packed } = await archive(project)
    assert.deepEqual(packed, [])
    for (const [header, cwd] of [
      ['', project],
      [AS_ELECTRON, folder],
    ]) {
      fs.rmSync(out, { force: true })
      assert.equal((await run(header + REQUIRE + speakingTo(out, gguf), cwd)).stderr, '')
      assert.ok((await expectedSpeech(gguf)).equals(fs.readFileSync(out)))
    }
  })

  test('the GPU package is found', { skip: !hasGpuPackage }, async () => {
    const { stderr } = await run(REQUIRE + speakingTo(out, gguf, { device: 'gpu' }))
    assert.ok(stderr.includes(path.join('@acme', `tts-${platform}-vulkan`, moduleName('vulkan'))), stderr)
  })

  test('a missing package is named', async () => {
    fs.rmSync(path.join(project, 'node_modules', '@acme'), { recursive: true })
    const { stderr } = await run(REQUIRE + speakingTo(out, gguf))
    assert.ok(stderr.includes(`The package @acme/tts-${platform}, which holds the addon, is missing`), stderr)
  })
})

test('the manual gives the prefix that is set, and every platform', () => {
  const manual = fs.readFileSync(path.join(root, 'docs', 'hosts.md'), 'utf8')
  assert.ok(manual.includes(`\`${packageName('PLATFORM')}\``))
  const platforms = fs.readdirSync(path.join(root, 'npm')).filter((name) => !/cuda|vulkan/.test(name))
  assert.deepEqual(
    platforms.filter((name) => !manual.includes(`\`${name}\``)),
    [],
  )
})
