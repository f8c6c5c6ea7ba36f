'use strict'
// Packs the npm packages from what is in prebuilds/: breeze-tts, and each one of npm/ whose files have been built.
//
//   npm run package -- [DIR] [--platform NAME]...
//
// With --platform, only the packages of those platforms are packed beside breeze-tts, and each must have been built.
// The checkout's package.json is private, and builds from source. Only the packed one depends on the platform
// packages, so `npm ci` does not need them to be published.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { packageName } = require('../lib/packages')
const { LIBRARIES, bundleLibraries } = require('./server-libraries')
const { root, run } = require('./run')

/** @typedef {{ name: string, filename: string, unpackedSize: number }} Tarball */

/** For breeze-tts and one platform package, installed. */
const MOST_BYTES = 30e6
const LEGAL = ['LICENSE', 'THIRD_PARTY_NOTICES.md']

/** @param {string[]} parts */
function readJson(...parts) {
  return JSON.parse(fs.readFileSync(path.join(root, ...parts), 'utf8'))
}

const manifest = readJson('package.json')
const targets = fs
  .readdirSync(path.join(root, 'npm'))
  .sort()
  .map((target) => {
    const [platform, backend] = target.split(/-(cuda|vulkan)$/)
    return { platform, backend, own: { name: packageName(target), ...readJson('npm', target, 'package.json') } }
  })
const platforms = targets.filter(({ backend }) => !backend).map(({ platform }) => platform)

/**
 * @param {Record<string, unknown>} staged Its package.json.
 * @param {[from: string, to: string][]} files From the project's root, to the package's.
 * @param {string} destination
 * @param {Record<string, string>} [replaced] Other contents for some of the files.
 * @returns {Tarball}
 */
function pack(staged, files, destination, replaced = {}) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'breeze-package-'))
  try {
    // The Electron example may have been installed.
    const filter = (/** @type {string} */ file) => !['node_modules', 'package-lock.json'].includes(path.basename(file))
    for (const [from, to] of files) fs.cpSync(path.join(root, from), path.join(folder, to), { recursive: true, filter })
    for (const [name, contents] of Object.entries(replaced)) fs.writeFileSync(path.join(folder, name), contents)
    fs.writeFileSync(path.join(folder, 'package.json'), `${JSON.stringify(staged, undefined, 2)}\n`)
    return JSON.parse(run('npm', ['pack', folder, '--json', '--pack-destination', destination], { capture: true }))[0]
  } finally {
    fs.rmSync(folder, { recursive: true })
  }
}

/** Each platform's addon, under conditions such as `linux`, `x64` and `musl`. Only Bare's resolver sets those. */
function addonsByCondition() {
  /** @type {Record<string, Record<string, Record<string, string>>>} */
  const systems = {}
  for (const platform of platforms) {
    const [system, cpu, libc = 'default'] = platform.split('-')
    const cpus = (systems[system] ??= {})
    // The first condition that holds is taken, and a name without a C library sorts first.
    cpus[cpu] = { [libc]: `${packageName(platform)}/breeze-tts.node`, ...cpus[cpu] }
  }
  return systems
}

/** @param {string} destination */
function packMain(destination) {
  /** @type {(optIn: boolean, value: unknown) => Record<string, unknown>} */
  const each = (optIn, value) =>
    Object.fromEntries(targets.filter(({ backend }) => Boolean(backend) === optIn).map(({ own }) => [own.name, value]))
  const staged = {
    ...manifest,
    private: undefined,
    scripts: undefined,
    dependencies: undefined,
    devDependencies: undefined,
    files: undefined,
    // See `bareAsset` in lib/addon.js.
    imports: { '../prebuilds': addonsByCondition() },
    optionalDependencies: each(false, manifest.version),
    // Never installed unasked. Naming them ties their version to this one's, and lets pnpm and Yarn resolve them.
    peerDependencies: each(true, manifest.version),
    peerDependenciesMeta: each(true, { optional: true }),
  }
  const names = [...manifest.files, ...LEGAL, 'README.md'].filter(
    (name) => name !== 'prebuilds' && fs.existsSync(path.join(root, name)),
  )
  return pack(
    staged,
    names.map((name) => [name, name]),
    destination,
    { [LIBRARIES]: bundleLibraries().code },
  )
}

/**
 * @param {(typeof targets)[number]} target
 * @param {string} destination
 * @returns {Tarball | undefined} Nothing if it has not been built.
 */
function packTarget({ platform, backend, own }, destination) {
  const folder = path.join('prebuilds', platform, backend ? 'gpu' : '')
  if (!fs.existsSync(path.join(root, folder))) return undefined
  const built = fs.readdirSync(path.join(root, folder)).filter((name) => !name.startsWith('synthetic'))
  // Metal comes with every Mac on arm64, so its module is no choice. The other GPU modules are.
  const names = built.filter((name) =>
    backend ? name.includes(`ggml-${backend}.`) : name !== 'gpu' || platform === 'darwin-arm64',
  )
  if (!names.some((name) => backend || name === 'breeze-tts.node')) return undefined
  const { version, license, repository } = manifest
  /** @type {[string, string][]} */
  const files = names.map((name) => [path.join(folder, name), name])
  for (const name of LEGAL) files.push([name, name])
  const staged = {
    ...own,
    version,
    license,
    repository,
    // Yarn would otherwise keep it in a zip file, where the system's loader cannot reach.
    preferUnplugged: true,
    // What bare-pack takes along with the addon.
    assets: backend ? undefined : names,
  }
  return pack(staged, files, destination)
}

/** @param {string} message */
function fail(message) {
  console.error(message)
  process.exitCode = 1
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { platform: { type: 'string', multiple: true } },
})
const unknown = values.platform?.find((name) => !platforms.includes(name))
if (unknown !== undefined) {
  console.error(`There is no package for ${unknown}, only for ${platforms.join(', ')}`)
  process.exit(2)
}

const destination = path.resolve(positionals[0] ?? path.join(root, 'target', 'npm'))
fs.mkdirSync(destination, { recursive: true })
const main = packMain(destination)
/** @type {(tarball: Tarball) => void} */
const show = ({ filename, unpackedSize }) =>
  console.log(`${path.join(destination, filename)}: ${(unpackedSize / 1e6).toFixed(1)} MB unpacked`)
show(main)
for (const name of values.platform ?? platforms) {
  const own = targets.filter(({ platform }) => platform === name)
  const packed = own.flatMap((target) => {
    const tarball = packTarget(target, destination)
    return tarball ? [{ ...tarball, backend: target.backend }] : []
  })
  packed.forEach(show)
  if (values.platform && packed.length === 0) fail(`Nothing has been built for ${name}`)
  if (packed.some(({ backend, unpackedSize }) => !backend && main.unpackedSize + unpackedSize > MOST_BYTES))
    fail(`An install on ${name} is over ${MOST_BYTES / 1e6} MB`)
}
