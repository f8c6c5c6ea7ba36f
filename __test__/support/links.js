'use strict'

const fs = require('node:fs')
const path = require('node:path')

/** The files that a Markdown page links to, as whole paths. */
function linksOf(page) {
  const prose = fs.readFileSync(page, 'utf8').replace(/```.*?```|`[^`]*`/gs, '')
  return [...prose.matchAll(/\]\((?!\w+:)([^)#]+)/g)].map(([, target]) => path.join(path.dirname(page), target))
}

module.exports = { linksOf }
