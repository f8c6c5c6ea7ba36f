'use strict'
// Type-checks and lints the Rust that only Windows or macOS compiles, tests included. It links nothing, so it needs no
// SDK.

const { withRust } = require('./cross-tools')
const { run } = require('./run')

const TARGETS = ['x86_64-pc-windows-msvc', 'aarch64-apple-darwin']

/** @type {{ packages: { links: string | null }[] }} */
const { packages } = JSON.parse(run('cargo', ['metadata', '--format-version=1', '--locked'], { capture: true }))
const libraries = packages.flatMap(({ links }) => links ?? [])

// Cargo skips the build script of a native library that its configuration describes.
const flags = TARGETS.flatMap((target) => [
  `--target=${target}`,
  ...libraries.map((name) => `--config=target.${target}.${name}.rustc-env.OUT_DIR="unbuilt"`),
])
run(
  'cargo',
  ['clippy', '--release', '--locked', '--workspace', '--all-targets', '--keep-going', ...flags, '--', '-D', 'warnings'],
  {
    env: withRust(),
  },
)
