'use strict'
// The recipe of docs/server.md, with its ports moved to free ones. It needs nginx on the PATH.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { finished } = require('node:stream/promises')
const { test } = require('node:test')
const { root } = require('../support/install')
const { scratchFolder, start } = require('../support/programs')
const { hold, openRealtime, request, startServer, until } = require('../support/server')

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

test('nginx shares requests out, streams them, passes WebSockets, and goes round an instance that is full or gone', async (t) => {
  const options = { allowHosts: ['tts.example.com'], maxRequests: 1 }
  const servers = [await startServer(t, options), await startServer(t, options)]
  const ports = { 8080: await freePort(), 8881: new URL(servers[0].url).port, 8882: new URL(servers[1].url).port }
  const [, recipe] = /```nginx\n(.*?)```/s.exec(fs.readFileSync(path.join(root, 'docs', 'server.md'), 'utf8'))
  const folder = scratchFolder('breeze-nginx-')
  fs.chmodSync(folder, 0o755)
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`)
  const http = `access_log off; ${temporary.join(' ')} ${recipe.replace(/8080|888[12]/g, (port) => ports[port])}`
  fs.writeFileSync(path.join(folder, 'nginx.conf'), `daemon off; pid pid; events {} http { ${http} }`)
  const { child, ended } = start('nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'])
  t.after(() => (child.kill(), ended))
  const proxy = { url: `http://127.0.0.1:${ports[8080]}`, peers: [] }
  const headers = { Host: 'tts.example.com', Origin: 'https://tts.example.com' }
  const speak = async () => {
    const response = await request(`${proxy.url}/v1/audio/speech`, { body: { input: 'Hello.' }, headers })
    await finished(response.resume())
    return response.statusCode
  }
  await until(() =>
    speak().then(
      (status) => status === 200,
      () => false,
    ),
  )

  const { peer, send, last } = await openRealtime(proxy, { headers })
  send('response.create', { response: { input: [{ content: [{ text: 'Hello.' }] }] } })
  assert.equal((await last('response.done')).response.status, 'completed')
  peer.terminate()

  const active = () => Promise.all(servers.map(({ metric }) => metric('breeze_active_requests')))
  const held = [await hold(proxy), await hold(proxy)]
  assert.deepEqual([await active(), await speak()], [[1, 1], 429])
  for (const response of held) response.destroy()
  await until(async () => (await active()).join() === '0,0')

  const direct = await hold(servers[0])
  assert.deepEqual([await speak(), await speak()], [200, 200])
  direct.destroy()
  await servers[0].close()
  assert.deepEqual([await speak(), await speak()], [200, 200])
})
