'use strict'
// The packed packages, installed outside the checkout, in each host and under each bundler.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { before, describe, test } = require('node:test')
const { promisify } = require('node:util')

const { packageName } = require('../lib/packages')
const { version } = require('../package.json')
const { versionsAboveFloor } = require('../scripts/glibc-floor')
const { chooseLicenses } = require('../scripts/notices')
const { moduleName } = require('./support/checkout')
const { miniature } = require('./support/engines')
const { serveHub } = require('./support/hub')
const { installPacked, platform, root } = require('./support/install')
const { linksOf } = require('./support/links')
const { scratchFolder, start, succeed } = require('./support/programs')
const { floatsOf } = require('./support/samples')
const { IMPORT, REQUIRE, TEXT, expectedSpeech, speakingTo } = require('./support/speaking')

const BARE = path.join(root, 'node_modules', 'bare', 'bin', 'bare')
const BARE_PACK = path.join(root, 'node_modules', 'bare-pack', 'bin.js')
const TSC = require.resolve('typescript/bin/tsc')

const scratch = scratchFolder()
const env = { BREEZE_CACHE_DIR: path.join(scratch, 'cache') }
let project, checkpoint, expected

const inProject = (...parts) => path.join(project, ...parts)
const node = (parameters, options) => succeed(process.execPath, parameters, { cwd: project, ...options })

const speaking = (model, options) => speakingTo(inProject('out.wav'), model, options)

/** Gives the path of its module. */
function addBrokenGpuPackage(app) {
  const folder = path.join(app, 'node_modules', packageName(`${platform}-vulkan`))
  fs.mkdirSync(folder, { recursive: true })
  fs.writeFileSync(path.join(folder, 'package.json'), '{}')
  fs.writeFileSync(path.join(folder, moduleName('vulkan')), 'no library')
  return path.join(folder, moduleName('vulkan'))
}

async function assertSpeaks(parameters, options = { env }) {
  fs.rmSync(inProject('out.wav'), { force: true })
  await node(parameters, options)
  assert.ok(expected.equals(fs.readFileSync(inProject('out.wav'))), 'the speech differs from that of the checkout')
}

async function failureOf(parameters) {
  const { status, stderr } = await start(process.execPath, parameters, { cwd: project, env }).ended
  assert.equal(status, 1)
  return stderr
}

before(async () => {
  project = await installPacked()
  checkpoint = (await miniature()).checkpoint
  expected = await expectedSpeech(checkpoint)
})

describe('an install', () => {
  test('is under 30 MB, carries its notices, and runs no script', (t) => {
    const files = fs.readdirSync(inProject('node_modules'), { recursive: true })
    const bytes = files.reduce((sum, file) => sum + fs.lstatSync(inProject('node_modules', file)).size, 0)
    t.diagnostic(`${(bytes / 1e6).toFixed(1)} MB`)
    assert.ok(bytes < 30e6)
    for (const name of ['breeze-tts', packageName(platform)]) {
      assert.ok(['LICENSE', 'THIRD_PARTY_NOTICES.md'].every((file) => files.includes(path.join(name, file))))
      const manifest = require(inProject('node_modules', name, 'package.json'))
      assert.deepEqual([manifest.scripts, manifest.private, manifest.version], [undefined, undefined, version])
    }
    const { optionalDependencies } = require(inProject('node_modules', 'breeze-tts', 'package.json'))
    assert.equal(optionalDependencies[packageName(platform)], version)
    assert.doesNotMatch(Object.keys(optionalDependencies).join(), /cuda|vulkan/)
  })

  test('holds everything that its README and its other pages link to', () => {
    const folder = inProject('node_modules', 'breeze-tts')
    const pages = fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.md'))
    const targets = pages.flatMap((page) => linksOf(path.join(folder, page)))
    assert.ok(targets.includes(path.join(folder, 'docs', 'api.md')))
    assert.deepEqual(
      targets.filter((target) => !fs.existsSync(target)),
      [],
    )
  })

  const hosts = {
    ESM: ['speak.mjs', IMPORT, []],
    CommonJS: ['speak.cjs', REQUIRE, []],
    Bare: ['bare.cjs', REQUIRE, [BARE]],
    'Bare with ESM': ['bare.mjs', IMPORT, [BARE]],
  }
  for (const [host, [file, header, runner]] of Object.entries(hosts)) {
    test(`speaks from ${host}, and offline after the first download`, async (t) => {
      const hub = await serveHub(checkpoint)
      t.after(hub.close)
      const options = { env: { ...hub.env, BREEZE_CACHE_DIR: inProject(`models for ${host}`) } }
      fs.writeFileSync(inProject(file), header + speaking('some/voice'))
      await assertSpeaks([...runner, file], options)
      assert.ok(hub.requests > 0)
      hub.close()
      await assertSpeaks([...runner, file], options)
    })
  }

  test('speaks from TypeScript, whose types need no other package', async () => {
    const misuse = "\n// @ts-expect-error\nexport const wrong = () => Engine.load({ threads: 'two' })"
    const files = ['typed.mts', 'typed.cts']
    for (const file of files) fs.writeFileSync(inProject(file), IMPORT + speaking(checkpoint) + misuse)
    await node([TSC, '--strict', '--module', 'node16', '--target', 'es2022', '--lib', 'es2022', ...files])
    await assertSpeaks(['typed.mjs'])
    await assertSpeaks(['typed.cjs'])
  })

  test('has the command line', () => {
    const say = ['say', TEXT, '-m', checkpoint, '--device', 'cpu', '--seed', '1', '--no-normalize', '-o', 'out.wav']
    return assertSpeaks([inProject('node_modules', '.bin', 'breeze-tts'), ...say])
  })

  test('has the server and the AI SDK model, with their types, and loads neither unasked', async () => {
    const source = `
      import { Engine } from 'breeze-tts'
      import { speech } from 'breeze-tts/ai-sdk'
      import { serve } from 'breeze-tts/server'
      export const unused = async () => speech(await Engine.load())
      const server = await serve({ models: [${JSON.stringify(checkpoint)}], port: 0 })
      const answer = await fetch(server.url + '/v1/audio/speech', { method: 'POST', body: '{ "input": "Hello." }' })
      console.log(answer.headers.get('content-type'), (await fetch(server.url + '/studio/main.mjs')).status)
      await answer.arrayBuffer()
      await server.close()`
    fs.writeFileSync(inProject('serving.mts'), source)
    await node([TSC, '--strict', '--module', 'node16', '--target', 'es2022', 'serving.mts'])
    assert.equal((await node(['serving.mjs'], { env })).stdout, 'audio/mpeg 200\n')
    const loaded = "require('breeze-tts'); console.log(Object.keys(require.cache).join('\\n'))"
    assert.doesNotMatch((await node(['-e', loaded])).stdout, /lib.(server|ai-sdk)/)
  })

  test(
    'finds an opt-in GPU package, and names a module that does not load',
    { skip: process.platform !== 'linux' },
    async (t) => {
      const module = addBrokenGpuPackage(project)
      t.after(() => fs.rmSync(path.dirname(module), { recursive: true }))
      const stderr = await failureOf(['-e', REQUIRE + speaking(checkpoint, { device: 'gpu' })])
      assert.ok(stderr.includes(module), stderr)
    },
  )

  test('tells a platform that has no package to build from git', async () => {
    const pretence = "Object.defineProperties(process, { platform: { value: 'freebsd' }, arch: { value: 'x64' } });"
    const stderr = await failureOf(['-e', pretence + REQUIRE + speaking(checkpoint)])
    assert.match(stderr, /no package for freebsd-x64, only for .*linux-x64-musl.* git URL.*code: 'ERR_DEVICE'/s)
    assert.doesNotMatch(stderr, /optional dependencies/)
  })

  test('names the platform, the file and the cause when the addon is missing or broken', async (t) => {
    const addon = inProject('node_modules', packageName(platform), 'breeze-tts.node')
    fs.renameSync(addon, `${addon}.away`)
    t.after(() => fs.renameSync(`${addon}.away`, addon))
    const script = ['-e', REQUIRE + speaking(checkpoint)]
    assert.match(await failureOf(script), new RegExp(`${packageName(platform)}, which holds the addon, is missing`))
    fs.writeFileSync(addon, 'no library')
    assert.match(
      await failureOf(script),
      new RegExp(`for ${platform} from .*breeze-tts\\.node: \\S.*code: 'ERR_DEVICE'`, 's'),
    )
  })
})

describe('a bundle speaks, with breeze-tts external, from', () => {
  before(() => fs.writeFileSync(inProject('entry.mjs'), IMPORT + speaking(checkpoint)))

  test('esbuild', async () => {
    const settings = { platform: 'node', external: ['breeze-tts'] }
    const files = { entryPoints: [inProject('entry.mjs')], outfile: inProject('dist', 'esbuild.js') }
    await require('esbuild').build({ bundle: true, ...files, ...settings })
    await assertSpeaks([files.outfile])
  })

  test('webpack', async () => {
    const settings = { target: 'node', externals: { 'breeze-tts': 'commonjs breeze-tts' } }
    const stats = await promisify(require('webpack'))({
      mode: 'none',
      context: project,
      entry: './entry.mjs',
      output: { path: inProject('dist') },
      ...settings,
    })
    assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString())
    await assertSpeaks([inProject('dist', 'main.js')])
  })
})

describe('a bundle from bare-pack', () => {
  /** Bundles into a folder that has no node_modules above it. Gives Bare's arguments. */
  async function bundle(source, flags, cwd = project) {
    const out = path.join(scratchFolder(), 'app.bundle')
    fs.writeFileSync(path.join(cwd, 'app.mjs'), source)
    await node([BARE_PACK, ...flags, '--out', out, 'app.mjs'], { cwd })
    return [BARE, out]
  }

  test('speaks, from the native files that are put beside it', async () =>
    assertSpeaks(await bundle(IMPORT + speaking(checkpoint), ['--offload'])))

  test('speaks after an install from git, which keeps its addon in prebuilds/', async () => {
    const cwd = scratchFolder()
    for (const name of ['package.json', 'index.js', 'lib', path.join('prebuilds', platform)]) {
      const options = { recursive: true, filter: (file) => !/^(gpu|synthetic)/.test(path.basename(file)) }
      fs.cpSync(path.join(root, name), path.join(cwd, 'node_modules', 'breeze-tts', name), options)
    }
    await assertSpeaks(await bundle(IMPORT + speaking(checkpoint), ['--offload'], cwd))
  })

  test('finds a GPU package that is copied beside it', { skip: process.platform !== 'linux' }, async () => {
    const parameters = await bundle(IMPORT + speaking(checkpoint, { device: 'gpu' }), ['--offload'])
    const module = addBrokenGpuPackage(path.dirname(parameters[1]))
    const { stderr } = await start(process.execPath, parameters, { env }).ended
    assert.ok(stderr.includes(module), stderr)
  })

  test('that holds the native files asks for --offload', async () => {
    const { stderr } = await start(process.execPath, await bundle(IMPORT + speaking(checkpoint), []), { env }).ended
    assert.match(stderr, /Give bare-pack the flag --offload/)
  })
})

describe('with the default voice, the example', () => {
  before(() => {
    const filter = (file) => !file.endsWith('electron')
    fs.cpSync(path.join(root, 'examples'), inProject('examples'), { recursive: true, filter })
  })
  const isSpeech = (bytes) => {
    const samples = floatsOf(bytes)
    return (
      samples.length > 20_000 &&
      samples.some((sample) => sample > 0.05) &&
      samples.every((sample) => Math.abs(sample) < 2)
    )
  }

  test('for Node saves a file and lists its words', async () => {
    assert.match((await node(['examples/node.mjs'])).stdout, /^0\.\d\d s {2}Hello\n.*3:45/s)
    assert.ok(fs.statSync(inProject('hello.wav')).size > 40_000)
  })

  test('for Bare saves a file and aborts a stream', async () => {
    for (const name of ['bare-abort-controller', 'bare-events'])
      fs.cpSync(path.join(root, 'node_modules', name), inProject('examples', 'node_modules', name), { recursive: true })
    assert.match((await node([BARE, 'examples/bare.js'])).stdout, /^Saved .*\nGot "This goes on and on\."\nStopped\n$/)
    assert.ok(fs.statSync(inProject('bare.wav')).size > 20_000)
  })

  test('with a phonemizer speaks Spanish without the program', async () => {
    const espeak = ['node_modules', 'espeak-ng']
    fs.cpSync(path.join(root, ...espeak), inProject('examples', ...espeak), { recursive: true })
    const { checkpoint } = await miniature('kokoro')
    const env = { BREEZE_ESPEAK: 'none', BREEZE_CACHE_DIR: inProject('cache') }
    const { stdout } = await succeed(process.execPath, ['examples/phonemizer.mjs', checkpoint], { cwd: project, env })
    assert.match(stdout, /^sˈon[a-z]+ˈoʧobwˈenos/)
  })

  test('for streams gets the same speech through both', async () => {
    await node(['examples/streams.mjs'])
    const [readable, web] = ['readable.f32', 'web.f32'].map((name) => fs.readFileSync(inProject(name)))
    assert.ok(isSpeech(readable) && readable.equals(web))
  })

  test('for a chat model speaks before the answer is over', async (t) => {
    const server = http.createServer()
    t.after(() => server.close())
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const parameters = ['examples/chat.mjs', `http://127.0.0.1:${server.address().port}/v1`, 'any', 'Why?']
    const { child, ended } = start(process.execPath, parameters, { cwd: project })
    const [request, response] = await once(server, 'request')
    assert.equal(request.url, '/v1/chat/completions')
    const send = (content) => response.write(`data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`)
    for (const token of [undefined, 'Air ', '**scat', 'ters** light', '. Blue']) send(token)
    await once(child.stdout, 'data')
    send(' most of all.')
    response.end('data: [DONE]\n\n')
    const { status, bytes, stderr } = await ended
    assert.deepEqual([status, stderr], [0, 'Air **scatters** light. Blue most of all.'])
    assert.ok(isSpeech(bytes))
  })
})

test('the check of the glibc floor names each newer symbol version', () => {
  const [within, above] = [
    ['GLIBC_2.3.4', 'GLIBC_2.28', 'GLIBCXX_3.4.9', 'GCC_3.0'],
    ['GLIBC_2.29', 'GLIBC_ABI_DT_RELR', 'GLIBCXX_3.4.26', 'CXXABI_1.3.13'],
  ]
  const listing = [...within, ...above].map((name) => `  0x0010:   Name: ${name}  Flags: none  Version: 7\n`)
  assert.deepEqual(versionsAboveFloor(listing.join('')), above)
})

describe('the notices', () => {
  test('list the crates that are linked, all under accepted licences', () =>
    succeed(process.execPath, [path.join(root, 'scripts', 'notices.js'), '--check']))

  test('refuse a crate that cannot be had without the GPL', () => {
    for (const license of [
      'GPL-3.0-or-later',
      'LGPL-2.1-only',
      'MIT AND GPL-2.0-only',
      '(MIT OR ISC) AND AGPL-3.0-only',
    ])
      assert.equal(chooseLicenses(license), undefined)
    assert.deepEqual(chooseLicenses('LGPL-2.1-or-later OR MIT'), ['MIT'])
    assert.deepEqual(chooseLicenses('(MIT/Apache-2.0) AND Unicode-3.0'), ['Apache-2.0', 'Unicode-3.0'])
  })
})
