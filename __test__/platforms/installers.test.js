'use strict'
// Package managers install breeze-tts by name from a registry on loopback. It has every platform's package, and all
// but this platform's are stand-ins. The package managers are installed on first use.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')

const { packageName } = require('../../lib/packages')
const { AS_ELECTRON, archive } = require('../support/asar')
const { copyCheckout, moduleName } = require('../support/checkout')
const { miniature } = require('../support/engines')
const { platform, root } = require('../support/install')
const { installNpmProgram, installNpmTool } = require('../support/npm-tools')
const { scratchFolder, start, succeed } = require('../support/programs')
const { serveRegistry } = require('../support/registry')
const { IMPORT, REQUIRE, expectedSpeech, speakingTo } = require('../support/speaking')

const PLATFORMS = fs.readdirSync(path.join(root, 'npm')).filter((name) => !/cuda|vulkan/.test(name))
const GPU = `${platform}-vulkan`
const NODE = [process.execPath]

const script = async (name, version, file) => [...NODE, path.join(await installNpmTool(name, version), name, file)]
const yarn4 = () => script('@yarnpkg/cli-dist', '4.19.0', 'bin/yarn.js')

/** `command` installs the manager. `runner` starts a program of the project, if that takes more than Node. */
const MANAGERS = {
  npm: { command: () => ['npm'] },
  'pnpm 10': { command: () => script('pnpm', '10.34.10', 'bin/pnpm.cjs') },
  'pnpm 12': { command: async () => [await installNpmProgram('pnpm', '12.31.0', '@pnpm', 'pnpm')] },
  'Yarn 1': { command: () => script('yarn', '1.22.22', 'bin/yarn.js'), ignoresLibc: true },
  'Yarn 4': { command: yarn4, variables: { YARN_NODE_LINKER: 'node-modules' } },
  "Yarn 4 with Plug'n'Play": {
    command: yarn4,
    variables: { YARN_NODE_LINKER: 'pnp', YARN_PNP_ENABLE_ESM_LOADER: 'true' },
    runner: ['node'],
  },
  Bun: { command: async () => [await installNpmProgram('bun', '1.5.0', '@oven', 'bin/bun')], runner: ['--no-install'] },
  Deno: {
    command: async () => [await installNpmProgram('deno', '2.9.6', '@deno', 'deno')],
    protocol: 'npm:',
    ignoresLibc: true,
    runner: ['run', '--no-prompt', '--allow-ffi', '--allow-read'],
  },
}

/** A new project, and settings by which no package manager uses another registry, or the user's files. */
function newProject(address, variables) {
  const [cwd, home] = [scratchFolder(), scratchFolder()]
  fs.writeFileSync(path.join(cwd, 'package.json'), '{ "name": "app", "private": true }')
  fs.writeFileSync(path.join(cwd, '.npmrc'), `registry=${address}/\nupdate-notifier=false\naudit=false\n`)
  fs.writeFileSync(path.join(cwd, '.yarnrc'), `registry "${address}"\ndisable-self-update-check true\n`)
  const yarnSettings = `npmRegistryServer: ${address}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n`
  fs.writeFileSync(path.join(cwd, '.yarnrc.yml'), yarnSettings)
  const inherited = Object.keys(process.env).filter((name) => /^(p?npm|yarn|bun|deno|xdg)_|proxy/i.test(name))
  const unset = Object.fromEntries(inherited.map((name) => [name, undefined]))
  return { cwd, env: { ...unset, HOME: home, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1', ...variables } }
}

/** Which platforms' addons lie in a project. A stand-in holds its platform's name. */
function addonsIn(folder) {
  const files = fs.readdirSync(folder, { recursive: true }).filter((name) => path.basename(name) === 'breeze-tts.node')
  const contents = files.map((name) => fs.readFileSync(path.join(folder, name), 'latin1'))
  return [...new Set(contents.map((text) => (PLATFORMS.includes(text) ? text : platform)))].sort()
}

for (const prefix of [packageName(''), '@acme/tts-']) {
  describe(`with the prefix ${prefix}`, () => {
    let registry, gguf, expected

    before(async () => {
      const others = PLATFORMS.filter((name) => name !== platform).map((name) => [`${name}/breeze-tts.node`, name])
      const standIns = { ...Object.fromEntries(others), [`${platform}/gpu/${moduleName('vulkan')}`]: 'no library' }
      const { folder, status, stderr } = await copyCheckout({ prefix, standIns, built: true })()
      assert.equal(status, 0, stderr)
      registry = await serveRegistry(folder)
      gguf = (await miniature()).gguf
      expected = await expectedSpeech(gguf)
    })
    after(() => registry?.close())

    for (const [name, { command, variables, runner, protocol = '', ignoresLibc }] of Object.entries(MANAGERS)) {
      test(name, async (t) => {
        const [manager, options] = [await command(), newProject(registry.address, variables)]
        const add = (name) => succeed(manager[0], [...manager.slice(1), 'add', protocol + name], options)
        const out = path.join(scratchFolder(), 'out.wav')
        const run = (file, source, cwd = options.cwd) => {
          fs.rmSync(out, { force: true })
          fs.writeFileSync(path.join(cwd, file), source)
          const [program, ...flags] = runner ? [...manager, ...runner] : NODE
          return start(program, [...flags, file], { ...options, cwd }).ended
        }
        const assertSpeaks = async (file, header, cwd) => {
          const { status, stderr } = await run(file, header + speakingTo(out, gguf), cwd)
          assert.equal(status, 0, stderr)
          assert.ok(expected.equals(fs.readFileSync(out)))
        }
        await add('breeze-tts')

        await t.test("installs this platform's addon", () => {
          const sameCpu = PLATFORMS.filter((other) => other.replace('-musl', '') === platform.replace('-musl', ''))
          assert.deepEqual(addonsIn(options.cwd), ignoresLibc ? sameCpu : [platform])
        })
        await t.test('speaks from CommonJS', () => assertSpeaks('speak.cjs', REQUIRE))
        await t.test('speaks from ESM', () => assertSpeaks('speak.mjs', IMPORT))
        if (!runner) {
          await t.test('speaks from an asar archive', async () => {
            const { folder, packed } = await archive(options.cwd)
            assert.deepEqual(packed, [])
            await assertSpeaks('speak.cjs', AS_ELECTRON + REQUIRE, folder)
          })
        }
        const skip = !fs.existsSync(path.join(root, 'npm', GPU))
        await t.test('finds the GPU package once it is added, and not before', { skip }, async () => {
          const failure = async () => (await run('gpu.cjs', REQUIRE + speakingTo(out, gguf, { device: 'gpu' }))).stderr
          const withoutPackage = await failure()
          assert.match(withoutPackage, /no GPU module is installed/)
          await add(prefix + GPU)
          const withPackage = await failure()
          assert.ok(withPackage.includes(moduleName('vulkan')), withPackage)
        })
      })
    }
  })
}
