'use strict'
// npm run parity -- FAMILY [ARGUMENT...]: compares this engine with the family's independent reference.

const fs = require('node:fs')
const path = require('node:path')

const { runPython } = require('./python')
const { root } = require('../scripts/run')

const references = path.join(root, 'quality')
const families = fs.readdirSync(references).filter((name) => fs.existsSync(path.join(references, name, 'parity.py')))
const [family, ...args] = process.argv.slice(2)

if (families.includes(family)) {
  process.exitCode = runPython(`quality/${family}/parity.py`, `quality/${family}/requirements.txt`, args)
} else {
  console.error(`Usage: npm run parity -- FAMILY, where FAMILY is one of: ${families.join(', ')}`)
  process.exitCode = 2
}
