'use strict'
// The server's dependencies as one file, for the published package. Installed whole they would add 6 MB to every
// install, whether or not it serves.

const path = require('node:path')
const { root } = require('./run')

const LIBRARIES = path.join('lib', 'server', 'libraries.js')

/** @returns {{ code: string, manifests: string[] }} With the path of each bundled package's package.json. */
function bundleLibraries() {
  const { outputFiles, metafile } = require('esbuild').buildSync({
    absWorkingDir: root,
    entryPoints: [LIBRARIES],
    bundle: true,
    platform: 'node',
    target: 'node20',
    // Native accelerators that `ws` uses if the app has them.
    external: ['bufferutil', 'utf-8-validate'],
    // Comments name each file by its path, which must not lead out of the project.
    preserveSymlinks: true,
    write: false,
    metafile: true,
  })
  const folders = Object.keys(metafile.inputs).flatMap(
    (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
  )
  const manifests = [...new Set(folders)].sort().map((folder) => path.join(root, folder, 'package.json'))
  return { code: outputFiles[0].text, manifests }
}

module.exports = { LIBRARIES, bundleLibraries }
