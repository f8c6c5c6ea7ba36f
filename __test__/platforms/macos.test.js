'use strict'
// Compiles for macOS all that can be compiled without Apple's frameworks. Nothing here runs.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { installTools } = require('../../scripts/conda')
const { withZig } = require('../../scripts/cross-tools')
const { ggmlSource } = require('../../scripts/ggml-source')
const { root } = require('../support/install')
const { scratchFolder, succeed } = require('../support/programs')

const MACH_O = 0xfeedfacf
const CPU_TYPES = { aarch64: 0x0100000c, x86_64: 0x01000007 }

/** Core Audio's headers come only with Apple's SDK. */
const env = { ...withZig(), RUSTC_BOOTSTRAP: '1', TARGET_CFLAGS: '-DMA_NO_COREAUDIO' }
const options = { cwd: root, env, timeout: 3_600_000 }

function assertBuiltFor(architecture, file) {
  const header = fs.readFileSync(file)
  assert.deepEqual([header.readUInt32LE(0), header.readUInt32LE(4)], [MACH_O, CPU_TYPES[architecture]], file)
}

for (const architecture of Object.keys(CPU_TYPES)) {
  test(`on ${architecture}, the addon compiles and ggml's libraries link`, async () => {
    const target = [`--target=${architecture}-apple-darwin`, '-Zbuild-std=std,panic_unwind', '--profile=dist']
    // A static library is the addon before its final link.
    const selection = ['--package=breeze-tts', '--lib', '--crate-type=staticlib', '--locked', '--message-format=json']
    const { stdout } = await succeed('cargo-zigbuild', ['rustc', ...target, ...selection], options)
    const messages = stdout.trim().split('\n').map(JSON.parse)
    const [addon] = messages.find((message) => message.target?.name === 'breeze_tts').filenames
    assert.ok(fs.readFileSync(addon).includes('_napi_register_module_v1'))

    const folder = path.join(messages.find(({ out_dir: out }) => out?.includes('ggml-sys')).out_dir, 'lib')
    const libraries = fs.readdirSync(folder)
    assert.equal(libraries.length, 3, libraries.join())
    for (const name of libraries) assertBuiltFor(architecture, path.join(folder, name))
  })
}

test("the patch that makes Metal exact applies, and Metal's C++ compiles with it", async () => {
  const [cmake, patched] = [path.join(installTools('cmake', ['cmake=3.31']), 'bin', 'cmake'), scratchFolder('metal-')]
  const patch = path.join(root, 'vendor', 'ggml-sys', 'gpu', 'metal', 'exact.cmake')
  await succeed(cmake, [`-DGGML_SOURCE=${ggmlSource()}`, `-DPATCHED=${patched}`, '-P', patch])
  const folder = path.join(patched, 'src', 'ggml-metal')
  const shader = fs.readFileSync(path.join(folder, 'kernels', 'mul_mm.metal'), 'utf8')
  assert.doesNotMatch(/"kernel_mul_mm_f32_f32".*/.exec(shader)[0], /half/)

  const flags = ['c++', '-target', 'aarch64-macos', '-std=c++17', '-DBREEZE_METAL', '-I../../include', '-I..', '-c']
  const sources = fs.readdirSync(folder).filter((name) => name.endsWith('.cpp'))
  assert.ok(sources.includes('ggml-metal-device.cpp'))
  for (const source of [...sources, path.join(root, 'vendor', 'ggml-sys', 'gpu', 'drivers.cpp')]) {
    await succeed('python-zig', [...flags, source, '-o', 'object.o'], { ...options, cwd: folder })
    assertBuiltFor('aarch64', path.join(folder, 'object.o'))
  }
})
