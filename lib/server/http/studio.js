'use strict'

const fs = require('node:fs/promises')
const path = require('node:path')

const FOLDER = path.join(__dirname, '..', 'studio')
/** @type {Record<string, string>} */
const TYPES = { '.html': 'text/html', '.css': 'text/css', '.mjs': 'text/javascript', '.svg': 'image/svg+xml' }
/** Nothing inline and nothing from elsewhere, so a text that did get into the page could not run. */
const POLICY = "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

/** @returns {Promise<[path: string, answer: () => Response][]>} The files of the studio page. */
async function readStudio() {
  const names = (await fs.readdir(FOLDER)).filter((name) => path.extname(name) in TYPES)
  const files = names.map(async (name) => {
    const text = await fs.readFile(path.join(FOLDER, name), 'utf8')
    const type = `${TYPES[path.extname(name)]}; charset=utf-8`
    const headers = { 'Content-Type': type, 'Content-Security-Policy': POLICY, 'Cache-Control': 'no-cache' }
    const answer = () => new Response(text, { headers })
    return /** @type {[string, () => Response]} */ ([name === 'index.html' ? '/' : `/studio/${name}`, answer])
  })
  return Promise.all(files)
}

module.exports = { readStudio }
