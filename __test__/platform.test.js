'use strict'
// How a process tells its platform.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const vm = require('node:vm')
const { platform } = require('../lib/platform')

/** The platform in a host that has only these globals. */
function platformWith(globals) {
  const module = {}
  vm.runInNewContext(fs.readFileSync(require.resolve('../lib/platform'), 'utf8'), { module, ...globals })
  return module.exports.platform
}

const LINUX = { platform: 'linux', arch: 'x64' }

test('it agrees with the loader that the running program names', { skip: process.platform !== 'linux' }, () => {
  // The program's headers are followed by the loader's path.
  const loader = /\/ld-(linux|musl)-[\w-]+\.so/.exec(fs.readFileSync(process.execPath).toString('latin1', 0, 4096))[1]
  const expected = `linux-${process.arch}${loader === 'musl' ? '-musl' : ''}`
  assert.equal(platform, expected)
  const { arch, report } = process
  assert.equal(platformWith({ process: { ...LINUX, arch, report } }), expected, 'by the report')
})

test('on Linux, the C library is the one that is mapped', () => {
  const libraries = {
    '/usr/lib/x86_64-linux-gnu/libc.so.6': 'linux-x64',
    '/usr/lib64/libc-2.28.so': 'linux-x64',
    '/lib/ld-musl-x86_64.so.1': 'linux-x64-musl',
    '/usr/lib/x86_64-linux-musl/libc.so': 'linux-x64-musl',
  }
  for (const [library, expected] of Object.entries(libraries)) {
    const maps = ['/opt/musl/bin/node', library, '/usr/lib/libcares.so.2']
      .map((file) => `7f0000000000-7f0000001000 r-xp 00000000 08:01 42    ${file}\n`)
      .join('')
    const getBuiltinModule = () => ({ readFileSync: () => maps })
    assert.equal(platformWith({ process: { ...LINUX, getBuiltinModule } }), expected, library)
  }
})

test('without /proc, a report that names no glibc means musl', () => {
  const report = { getReport: () => ({ header: {} }) }
  assert.equal(platformWith({ process: { ...LINUX, arch: 'arm64', report } }), 'linux-arm64-musl')
})

test('other systems have no C library in their names', () => {
  assert.equal(platformWith({ process: { platform: 'win32', arch: 'x64' } }), 'win32-x64')
  assert.equal(platformWith({ process: { platform: 'freebsd', arch: 'x64' } }), 'freebsd-x64')
})
