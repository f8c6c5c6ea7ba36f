'use strict'
// Archives an app as Electron Forge does. Electron is not run: Node cannot read an archive, so it gets a folder that is
// extracted from it, in which every file that native code would have to open is empty.

const fs = require('node:fs')
const path = require('node:path')
const asar = require('@electron/asar')
const { root } = require('./install')
const { scratchFolder } = require('./programs')

const AS_ELECTRON = "process.versions.electron = '0';"
/** How ELF, PE, Mach-O and GGUF files start. */
const NATIVE_STARTS = ['7f454c46', '4d5a', 'cffaedfe', '47475546']

/** The `asar` options that the manual gives for Forge, which passes them to @electron/asar. */
function documentedSettings() {
  const manual = fs.readFileSync(path.join(root, 'docs', 'hosts.md'), 'utf8')
  const [, unpack, unpackDir] = /asar: \{ unpack: '(.*?)', unpackDir: '(.*?)' \}/.exec(manual)
  return { unpack, unpackDir }
}

/** Gives the `folder` that stands for the archive, and the native files that are `unpacked` and that are `packed`. */
async function archive(app, settings = documentedSettings()) {
  const [folder, extracted] = [path.join(scratchFolder(), 'app.asar'), scratchFolder()]
  await asar.createPackageWithOptions(app, folder, settings)
  asar.extractAll(folder, extracted)
  const result = { folder, unpacked: [], packed: [] }
  for (const name of asar.listPackage(folder).map((name) => name.slice(1))) {
    const { size, unpacked } = asar.statFile(folder, name, false)
    if (size === undefined) continue
    const start = fs.readFileSync(path.join(extracted, name)).toString('hex', 0, 4)
    if (!NATIVE_STARTS.some((magic) => start.startsWith(magic))) continue
    result[unpacked ? 'unpacked' : 'packed'].push(path.basename(name))
    fs.truncateSync(path.join(extracted, name))
  }
  fs.rmSync(folder)
  fs.renameSync(extracted, folder)
  return result
}

module.exports = { AS_ELECTRON, archive, documentedSettings }
