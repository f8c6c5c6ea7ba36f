'use strict'
// An npm registry on loopback, which has the tarballs of one folder and nothing else.

const { createHash } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { succeed } = require('./programs')

async function serveRegistry(folder) {
  const replies = new Map()
  const server = http.createServer((request, response) => {
    const reply = replies.get(decodeURIComponent(request.url))
    if (reply) response.writeHead(200, { 'content-type': reply.type }).end(reply.body)
    else response.writeHead(404).end('{}')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = `http://127.0.0.1:${server.address().port}`

  for (const file of fs.readdirSync(folder)) {
    const { stdout } = await succeed('tar', ['-xzOf', file, 'package/package.json'], { cwd: folder })
    const [manifest, bytes] = [JSON.parse(stdout), fs.readFileSync(path.join(folder, file))]
    const { name, version } = manifest
    const tarball = `/${name}/-/${path.posix.basename(name)}-${version}.tgz`
    const hash = (algorithm, encoding) => createHash(algorithm).update(bytes).digest(encoding)
    const dist = {
      tarball: address + tarball,
      shasum: hash('sha1', 'hex'),
      integrity: `sha512-${hash('sha512', 'base64')}`,
    }
    // Some package managers refuse a version that is only hours old.
    const time = { [version]: '2020-01-01T00:00:00.000Z' }
    const versions = { [version]: { ...manifest, dist } }
    const body = JSON.stringify({ name, 'dist-tags': { latest: version }, versions, time })
    replies.set(`/${name}`, { type: 'application/json', body })
    replies.set(tarball, { type: 'application/octet-stream', body: bytes })
  }
  return { address, close: () => server.close() }
}

module.exports = { serveRegistry }
