'use strict'
// The manual's links lead somewhere, and its complete programs run.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { linksOf } = require('./support/links')
const { scratchFolder, succeed } = require('./support/programs')

const root = path.join(__dirname, '..')
const inDocs = fs.readdirSync(path.join(root, 'docs'), { recursive: true }).map((name) => path.join('docs', name))
const pages = ['README.md', 'CHANGELOG.md', ...inDocs.filter((name) => name.endsWith('.md'))]

for (const page of pages) {
  const text = fs.readFileSync(path.join(root, page), 'utf8')

  test(`${page} links only to files that exist`, () => {
    assert.deepEqual(
      linksOf(path.join(root, page)).filter((target) => !fs.existsSync(target)),
      [],
    )
  })

  // A sample that imports the package is a whole program. Those of the larger models' pages are fragments.
  const programs = [...text.matchAll(/```js\n(import \{ Engine[^}]*\} from 'breeze-tts'\n.*?)```/gs)]
  for (const [index, [, program]] of (page.includes('migrating') ? [] : programs).entries()) {
    test(`sample ${index + 1} of ${page} runs`, async () => {
      const cwd = scratchFolder()
      const entry = JSON.stringify(pathToFileURL(path.join(root, 'index.js')))
      fs.writeFileSync(path.join(cwd, 'sample.mjs'), program.replace("'breeze-tts'", entry))
      assert.equal((await succeed(process.execPath, ['sample.mjs'], { cwd })).stderr, '')
    })
  }
}
