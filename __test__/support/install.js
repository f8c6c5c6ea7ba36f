'use strict'

const fs = require('node:fs')
const path = require('node:path')
const { version } = require('../../package.json')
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

/** Packs what has been built, and installs the tarballs in a new project. */
async function installPacked() {
  const folder = scratchFolder()
  await succeed(process.execPath, [path.join(root, 'scripts', 'package.js'), folder])
  const tarballs = ['', `-${platform}`].map((suffix) => path.join(folder, `breeze-tts${suffix}-${version}.tgz`))
  return installInNewProject(['--offline', ...tarballs])
}

/** A project whose `breeze-tts` is a link to the checkout. */
function linkedProject() {
  const folder = scratchFolder()
  fs.mkdirSync(path.join(folder, 'node_modules'))
  fs.symlinkSync(root, path.join(folder, 'node_modules', 'breeze-tts'), 'junction')
  return folder
}

module.exports = { installInNewProject, installPacked, linkedProject, platform, root }
