'use strict'
// Who imports whom, file by file. A re-export is followed to the file that defines the name, and tests are left out.

const fs = require('node:fs')
const path = require('node:path')

const isTest = (file) => /(tests?|testing)(\/|\.rs$)/.test(file)

function filesUnder(root, folder, ending) {
  const names = fs.readdirSync(path.join(root, folder), { recursive: true }).filter((name) => name.endsWith(ending))
  return names.map((name) => `${folder}/${name.replaceAll(path.sep, '/')}`)
}

/** `a::{b, c::{self, d as e}}` as [a, b], [a, c] and [a, c, d], each with the name that it brings in. */
function leavesOf(tree) {
  const [leaves, prefixes] = [[], [[]]]
  let parts = []
  for (const token of [...tree.match(/\w+ as \w+|\w+|[{},*]/g), ',']) {
    if (token === '{') prefixes.push([...prefixes.at(-1), ...parts.splice(0)])
    else if (token !== ',' && token !== '}') parts.push(token)
    else {
      const whole = [...prefixes.at(-1), ...parts].filter((part) => part !== 'self')
      if (parts.length > 0)
        leaves.push({ parts: whole.map((part) => part.split(' ')[0]), name: whole.at(-1).split(' ').at(-1) })
      parts = []
      if (token === '}') prefixes.pop()
    }
  }
  return leaves
}

function readModule(root, file) {
  const USE = /^\s*(pub(?:\(\w+\))? )?use ([^;]+);/gm
  const source = fs.readFileSync(path.join(root, file), 'utf8').split('#[cfg(test)]\nmod tests {')[0]
  const code = source.replace(/\/\/.*/g, '')
  const uses = [...code.matchAll(USE)].flatMap(([, isPublic, tree]) =>
    leavesOf(tree).map((leaf) => ({ ...leaf, isPublic })),
  )
  const body = code.replace(USE, '')
  // A re-export counts as an import only where the file uses the name itself.
  const used = uses.filter(({ isPublic, name }) => !isPublic || new RegExp(`(?<!mod )\\b${name}\\b`).test(body))
  const written = [...body.matchAll(/(?<![\w:])\w+(?:::\w+)+/g)].map(([whole]) => whole.split('::'))
  const parts = file.replace(/(\/mod|\/lib)?\.rs$/, '').split('/')
  return { file, parts: parts.slice(1), uses, paths: [...used.map((leaf) => leaf.parts), ...written] }
}

/** For each Rust file of src/, the files that it imports from. */
function rustImports(root) {
  const files = filesUnder(root, 'src', '.rs').filter((file) => !isTest(file) && !file.includes('/build/'))
  const modules = new Map(files.map((file) => readModule(root, file)).map((module) => [module.parts.join(), module]))
  const at = (parts) => modules.get(parts.join())

  /** Where `parts` lead from `module`: to a module, or to an item that it defines. Nowhere for other people's code. */
  const resolve = (module, [first, ...rest], isStart = true) => {
    if (first === undefined) return { module, isItem: false }
    const named =
      first === 'crate' ? module.parts.slice(0, 1) : first === 'super' ? module.parts.slice(0, -1) : undefined
    const layer = isStart && first.startsWith('breeze_') ? [first.slice('breeze_'.length)] : undefined
    const next = at(named ?? layer ?? [...module.parts, first])
    if (next) return resolve(next, rest, false)
    const imported = module.uses.find(({ name, parts }) => name === first && parts[0] !== first)
    if (!imported) return isStart ? undefined : { module, isItem: true }
    const target = resolve(module, imported.parts)
    return target && !target.isItem ? resolve(target.module, rest, false) : target
  }
  // Naming a module is no import yet: the paths that go through it are.
  const targets = (module) =>
    module.paths.flatMap((parts) => {
      const target = resolve(module, parts)
      return target?.isItem && target.module !== module ? target.module.file : []
    })
  return new Map([...modules.values()].map((module) => [module.file, new Set(targets(module))]))
}

/** The same for the JavaScript of lib/. */
function javaScriptImports(root) {
  const targets = (file) =>
    [...fs.readFileSync(path.join(root, file), 'utf8').matchAll(/require\('(\.[^']*)'\)/g)].map(([, name]) =>
      path.relative(root, require.resolve(path.join(root, path.dirname(file), name))).replaceAll(path.sep, '/'),
    )
  return new Map(['index.js', ...filesUnder(root, 'lib', '.js')].map((file) => [file, new Set(targets(file))]))
}

/** Each way round that a search finds, as `a -> b -> a`. */
function circlesIn(imports) {
  const [circles, finished] = [[], new Set()]
  const visit = (node, trail) => {
    if (trail.includes(node)) return void circles.push([...trail.slice(trail.indexOf(node)), node].join(' -> '))
    if (finished.has(node)) return
    for (const next of imports.get(node) ?? []) visit(next, [...trail, node])
    finished.add(node)
  }
  for (const node of imports.keys()) visit(node, [])
  return circles
}

module.exports = { circlesIn, javaScriptImports, rustImports }
