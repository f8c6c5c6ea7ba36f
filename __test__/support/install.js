'use strict'

const fs = require('node:fs')
const path = require('node:path')
const { scratchFolder, succeed } = require('./programs')

const root = path.join(__dirname, '..', '..')
const platform = `${process.platform}-${process.arch}`

/** An empty project outside the checkout, and then `npm install` with these arguments. */
async function installInNewProject(parameters, options) {
  const cwd = scratchFolder()
  fs.writeFileSync(path.join(cwd, 'package.json'), '{ "private": true }')
  await succeed('npm', ['install', '--no-audit', '--no-fund', ...parameters], { cwd, ...options })
  return cwd
}

/** A project whose `breeze-tts` is a link to the checkout. */
function linkedProject() {
  const folder = scratchFolder()
  fs.mkdirSync(path.join(folder, 'node_modules'))
  fs.symlinkSync(root, path.join(folder, 'node_modules', 'breeze-tts'), 'junction')
  return folder
}

module.exports = { installInNewProject, linkedProject, platform, root }
