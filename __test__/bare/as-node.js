'use strict'
// bare as-node.js FILE [ARGUMENT...]: runs a test or a program that is written for Node's modules and globals.

require('bare-abort-controller/global')
require('bare-performance/global')
require('bare-process/global')
const { pathToFileURL } = require('bare-url')

const MODULES = {
  'node:assert/strict': pathToFileURL(require.resolve('./assert')).href,
  'node:child_process': 'bare-subprocess',
  'node:crypto': 'bare-crypto',
  'node:events': 'bare-events',
  'node:fs': 'bare-fs',
  'node:fs/promises': 'bare-fs/promises',
  'node:http': 'bare-http1',
  'node:os': 'bare-os',
  'node:path': 'bare-path',
  'node:perf_hooks': 'bare-performance',
  'node:stream': 'bare-stream',
  'node:test': pathToFileURL(require.resolve('./test')).href,
  'node:timers/promises': 'bare-timers/promises',
  'node:url': 'bare-url',
}

// Tests start it for the command line, which needs Node.
Object.defineProperty(process, 'execPath', { value: process.env.NODE })
Bare.argv.splice(1, 1)

module.constructor.load(pathToFileURL(Bare.argv[1]), { referrer: module, imports: MODULES })
