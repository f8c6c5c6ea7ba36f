'use strict'

const fs = require('node:fs')
const path = require('node:path')
const { packageName } = require('../../lib/packages')
const { platform } = require('../../lib/platform')
const { version } = require('../../package.json')
const { scratchFolder, succeed } = require('./programs')

const root = path.join(__dirname, '..', '..')

/** An empty project outside the checkout, and then `npm install` with these arguments. */
async function installInNewProject(parameters, options) {
  const cwd = scratchFolder()
  fs.writeFileSync(path.join(cwd, 'package.json'), '{ "private": true }')
  await succeed('npm', ['install', '--no-audit', '--no-fund', ...parameters], { cwd, ...options })
  return cwd
}

/** What `npm pack` calls a package's file. */
function tarballName(name) {
  return `${name.replace('@', '').replace('/', '-')}-${version}.tgz`
}

/** Packs what has been built for a platform. Gives the tarballs of breeze-tts and of that platform's package. */
async function pack(platformName = platform) {
  const folder = scratchFolder()
  await succeed(process.execPath, [path.join(root, 'scripts', 'package.js'), folder, '--platform', platformName])
  return ['breeze-tts', packageName(platformName)].map((name) => path.join(folder, tarballName(name)))
}

/** Packs what has been built for a platform, which need not be this one, and installs the tarballs in a new project. */
async function installPacked(platformName = platform) {
  // npm's --os, --cpu and --libc apply only to optional dependencies.
  const force = platformName === platform ? [] : ['--force']
  return installInNewProject(['--offline', ...force, ...(await pack(platformName))])
}

/** A project whose `breeze-tts` is a link to the checkout. */
function linkedProject() {
  const folder = scratchFolder()
  fs.mkdirSync(path.join(folder, 'node_modules'))
  fs.symlinkSync(root, path.join(folder, 'node_modules', 'breeze-tts'), 'junction')
  return folder
}

module.exports = { installInNewProject, installPacked, linkedProject, pack, platform, root, tarballName }
