'use strict'
// npm run bench:server -- [latency] [listeners] [soak] [--minutes N]
//
// The server with the default voice, in a process of its own on loopback. It fails if a target is missed.

const { spawn } = require('node:child_process')
const { once } = require('node:events')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { root } = require('../../scripts/run')
const { latency, listeners } = require('./listening')
const { soak } = require('./soak')

/** @typedef {{ url: string, wyomingUrl: string, pid: number }} Served */

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { minutes: { type: 'string', default: '10' } },
})
/** Each gives whether its target was met. @type {Record<string, (server: Served) => Promise<boolean>>} */
const PARTS = { latency, listeners, soak: (server) => soak(server, Number(values.minutes)) }

async function main() {
  for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    const flags = ['--port=0', '--wyoming=0', '--device=cpu', '--json', '--quiet']
    // The soak's stalled clients are to be dropped within its rounds.
    if (name === 'soak') flags.push('--timeout=2')
    const program = path.join(root, 'bin', 'breeze-tts.js')
    const child = spawn(process.execPath, [program, 'serve', ...flags], { stdio: ['ignore', 'pipe', 'inherit'] })
    try {
      const server = { ...JSON.parse((await once(child.stdout, 'data'))[0]), pid: child.pid }
      if (!(await PARTS[name](server))) process.exitCode = 1
    } finally {
      child.kill()
      await once(child, 'close')
    }
  }
}

void main()
