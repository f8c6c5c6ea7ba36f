'use strict'
// The platform of the running process, by the name that prebuilds/ and npm/ give it.

/** @type {{ Addon: { host: string } } | undefined} */
const bare = Reflect.get(globalThis, 'Bare')
/** @type {{ build: { target: string } } | undefined} */
const deno = Reflect.get(globalThis, 'Deno')

/** Asks the process, not the machine, which may have both C libraries. */
function usesGlibc() {
  // Deno would ask the user before it read /proc.
  if (deno) return !deno.build.target.includes('musl')
  try {
    // Not `require`, which a bundler for Bare would try to follow.
    const mapped = process.getBuiltinModule('node:fs').readFileSync('/proc/self/maps', 'latin1')
    return /\/libc(\.so\.6|-2\.\d+\.so)/.test(mapped)
  } catch {
    // Without /proc, or before Node 20.16. A report is slower: it describes every CPU, socket and worker.
    return 'glibcVersionRuntime' in Reflect.get(process.report.getReport(), 'header')
  }
}

/** Such as `linux-x64`, `linux-x64-musl`, `win32-x64` or `darwin-arm64`. It need not be one that has a package. */
const platform =
  bare?.Addon.host ??
  `${process.platform}-${process.arch}${process.platform === 'linux' && !usesGlibc() ? '-musl' : ''}`

module.exports = { platform }
