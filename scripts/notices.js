'use strict'
// Writes the part of THIRD_PARTY_NOTICES.md that lists the crates linked into the addon on any platform, and the server's
// libraries, with their licence texts. It fails if one needs a licence that the package cannot carry, such as the GPL.
//
//   npm run notices -- [--check]

const fs = require('node:fs')
const path = require('node:path')
const parseLicense = require('spdx-expression-parse')
const { root, run } = require('./run')
const { bundleLibraries } = require('./server-libraries')

/**
 * @typedef {object} Crate As in `cargo metadata`. An npm package is given the same shape.
 * @property {string} name
 * @property {string} version
 * @property {string | null} license
 * @property {string | null} source None for this project's own.
 * @property {string[]} authors
 * @property {string} manifest_path
 */

const FILE = path.join(root, 'THIRD_PARTY_NOTICES.md')
const MARKER = '<!-- "npm run notices" writes all that follows. -->\n'
const TARGETS = [
  'x86_64-unknown-linux-gnu',
  'aarch64-unknown-linux-gnu',
  'x86_64-unknown-linux-musl',
  'aarch64-apple-darwin',
  'x86_64-apple-darwin',
  'x86_64-pc-windows-gnullvm',
]
/** Where a crate offers a choice, the earliest is taken. The first is this package's own, so its text is in LICENSE. */
const ACCEPTED = ['Apache-2.0', 'MIT', 'ISC', 'BSD-2-Clause', 'BSD-3-Clause', 'Zlib', 'Unicode-3.0', 'MPL-2.0']
/** Crates that are never compiled, but whose sources or data are built in, and their licence files. */
const ARCHIVES = {
  'cmudict-fast': 'LICENSE-CMUDICT',
  'llama-cpp-sys-2': 'llama.cpp/LICENSE',
  'maudio-sys': 'native/miniaudio/LICENSE',
  'misaki-rs': 'LICENSE',
  'piper-plus-g2p': 'THIRD_PARTY_LICENSES.md',
}

/**
 * @param {string} expression In SPDX's syntax, or Cargo's older one.
 * @returns {string[] | undefined} The licences under which it is used; nothing if there is no acceptable choice.
 */
function chooseLicenses(expression) {
  /** @type {(licenses: string[]) => number} */
  const cost = (licenses) => Math.max(...licenses.map((license) => ACCEPTED.indexOf(license)))
  /** @type {(node: import('spdx-expression-parse').Info) => string[] | undefined} */
  const choose = (node) => {
    if ('license' in node) return ACCEPTED.includes(node.license) ? [node.license] : undefined
    const [left, right] = [choose(node.left), choose(node.right)]
    if (node.conjunction === 'and') return left && right && [...left, ...right]
    return left && right ? (cost(left) <= cost(right) ? left : right) : (left ?? right)
  }
  return choose(parseLicense(expression.replaceAll('/', ' OR ')))
}

/** `cargo metadata` alone would also count what only build scripts, macros and other platforms use. */
function linkedNames() {
  const parameters = [
    'tree',
    '--locked',
    '--package=breeze-tts',
    '--edges=normal,no-proc-macro',
    '--prefix=none',
    '--format={p}',
  ]
  const tree = run('cargo', [...parameters, ...TARGETS.map((target) => `--target=${target}`)], { capture: true })
  return new Set(tree.split('\n').map((line) => line.split(' ', 2).join(' ')))
}

/**
 * @param {Crate} crate
 * @param {string} name
 */
function readText(crate, name) {
  const text = fs.readFileSync(path.join(path.dirname(crate.manifest_path), name), 'utf8')
  return text.replace(/[^\S\n]+$/gm, '').trim()
}

/**
 * @param {Crate} crate
 * @param {string[]} licenses
 */
function textsOf(crate, licenses) {
  const wanted = licenses.join() === ACCEPTED[0] ? /^notice/i : /^(notice|licen[cs]e(?!.apache)|copying|copyright)/i
  const entries = fs.readdirSync(path.dirname(crate.manifest_path), { withFileTypes: true })
  const names = entries.filter((entry) => entry.isFile() && wanted.test(entry.name)).map(({ name }) => name)
  if (names.length > 0 || licenses.join() === ACCEPTED[0]) return names.sort().map((name) => readText(crate, name))
  const authors = crate.authors.map((author) => author.replace(/ *<.*/, '')).join(', ') || 'its contributors'
  return [`By ${authors}. Published without a licence file, under the standard text of ${licenses.join(' and ')}.`]
}

function generate() {
  /** @type {{ packages: Crate[] }} */
  const { packages } = JSON.parse(run('cargo', ['metadata', '--format-version=1', '--locked'], { capture: true }))
  const linked = linkedNames()
  /** @type {Map<string, string[]>} */
  const byLicense = new Map()
  /** @type {Map<string, string[]>} */
  const byText = new Map()
  /** @type {(map: Map<string, string[]>, key: string, name: string) => unknown} */
  const add = (map, key, name) => map.set(key, [...new Set(map.get(key)).add(name)])

  for (const [name, file] of Object.entries(ARCHIVES)) {
    const crate = packages.find((crate) => crate.name === name)
    if (!crate) throw new Error(`${name} is no longer a dependency`)
    add(byText, readText(crate, file), `${name} ${crate.version} (${file})`)
  }
  const cldr = path.join(root, 'node_modules', 'cldr-rbnf')
  add(
    byText,
    fs
      .readFileSync(path.join(cldr, 'LICENSE'), 'utf8')
      .replace(/[^\S\n]+$/gm, '')
      .trim(),
    'Unicode CLDR (LICENSE)',
  )
  const crates = packages.filter(({ name, version, source }) => source && linked.has(`${name} v${version}`))
  const bundled = bundleLibraries().manifests.map((file) => ({ ...require(file), authors: [], manifest_path: file }))
  for (const crate of [...crates, ...bundled]) {
    const licenses = crate.license && chooseLicenses(crate.license)
    if (!licenses) throw new Error(`${crate.name} is linked, and its licence (${crate.license}) is not an accepted one`)
    add(byLicense, licenses.join(' and '), `${crate.name} ${crate.version}`)
    for (const text of textsOf(crate, licenses)) add(byText, text, crate.name)
  }
  const rows = [...byLicense].sort().map(([license, names]) => `| ${license} | ${names.join(', ')} |\n`)
  const texts = [...byText].map(([text, names]) => `\n### ${names.join(', ')}\n\n\`\`\`\`text\n${text}\n\`\`\`\`\n`)
  return `\n| Used under | Crates and npm packages |\n| --- | --- |\n${rows.join('')}\n## Licence texts\n${texts.join('')}`
}

function main() {
  const current = fs.readFileSync(FILE, 'utf8').replaceAll('\r\n', '\n')
  const fresh = current.split(MARKER)[0] + MARKER + generate()
  if (!process.argv.includes('--check')) return fs.writeFileSync(FILE, fresh)
  if (fresh === current) return
  console.error('THIRD_PARTY_NOTICES.md does not match the lock files. Run "npm run notices"')
  process.exitCode = 1
}

if (require.main === module) main()

module.exports = { chooseLicenses }
