'use strict'
// A hub on loopback, which stands in for GitHub too. Every repository on it holds the files of one folder.

const { createHash } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')

const COMMIT = 'c'.repeat(40)

/** It answers for any commit that it is asked for, and with a status of `hub.refusal` once that is set. */
async function serveHub(folder) {
  const names = fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => fs.statSync(path.join(folder, name)).isFile())
    .map((name) => name.replaceAll(path.sep, '/'))
  const server = http.createServer((request, response) => {
    hub.requests++
    hub.paths.push(request.url)
    if (hub.refusal) return response.writeHead(hub.refusal).end()
    if (request.url.startsWith('/api/'))
      return response.end(JSON.stringify({ sha: COMMIT, siblings: names.map((rfilename) => ({ rfilename })) }))
    const name = names.find((name) => request.url.endsWith(`/${name}`))
    if (!name) return response.writeHead(404).end()
    const bytes = fs.readFileSync(path.join(folder, name))
    const etag = `"${createHash('sha256').update(bytes).digest('hex')}"`
    const [commit] = /\b[0-9a-f]{40}\b/.exec(request.url) ?? [COMMIT]
    response.writeHead(200, { etag, 'x-repo-commit': commit, 'content-length': bytes.length }).end(bytes)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = `http://127.0.0.1:${server.address().port}`
  const env = { HF_ENDPOINT: address, BREEZE_GITHUB_ENDPOINT: address, HF_HUB_OFFLINE: '', NO_PROXY: '127.0.0.1' }
  const hub = { env, requests: 0, paths: [], close: () => server.close() }
  return hub
}

module.exports = { serveHub }
