'use strict'
// Every family's miniature on Mesa's software Vulkan driver, or on the one that VK_ICD_FILENAMES names. It needs the
// module: `npm run build:gpu -- vulkan`.

const assert = require('node:assert/strict')
const path = require('node:path')
const { describe, test } = require('node:test')
const { devices, inspect } = require('../..')
const { modelNames } = require('../../lib/tools')
const { prebuilds } = require('../../scripts/build')
const { assertNothingHeld, exactMiniatures, load, miniature } = require('../support/engines')
const { root } = require('../support/install')
const { succeed } = require('../support/programs')
const { assertSpeaksAlike } = require('../support/samples')
const { useSoftwareVulkan } = require('../support/software-vulkan')

const SLOW = { cwd: root, timeout: 3_600_000 }

useSoftwareVulkan()
const device = devices().find(({ backend }) => backend === 'Vulkan')?.name
assert.ok(device, `There is no Vulkan device in ${JSON.stringify(devices())}`)

const speak = async (engine) => (await engine.synthesize('Hello there.', { seed: 1, normalize: false })).samples

for (const name of modelNames()) {
  describe(name, () => {
    test('speaks as on the CPU', async (t) => {
      const model = (await exactMiniatures())[name]
      const engine = await load(t, { model, device })
      assert.equal(engine.info.device, device)
      assertSpeaksAlike(t, name, await speak(engine), await speak(await load(t, { model, exactMath: true })))
    })

    test('speaks at Q8_0, and frees everything', async (t) => {
      const { checkpoint: model } = await miniature(name)
      const engine = await load(t, { model, device, quantization: 'q8_0', cacheDir: path.dirname(model) })
      const samples = await speak(engine)
      assert.ok(samples.some(Boolean) && samples.every(Number.isFinite))
      await engine.dispose()
      assertNothingHeld()
    })
  })
}

/** Runs the family's JavaScript tests that have "miniature agrees" in their names, and counts them. */
async function passedInJavaScript(family) {
  const flags = ['--require', path.join(root, '__test__', 'hosts', 'on-device.js'), '--test-reporter=tap']
  const parameters = [...flags, '--test-name-pattern=miniature agrees', path.join('__test__', `${family}.test.js`)]
  // With the variable that marks this process as a test runner's child, it would report in binary.
  const env = { DEVICE: device, NODE_TEST_CONTEXT: undefined }
  return Number(/^# pass (\d+)/m.exec((await succeed(process.execPath, parameters, { ...SLOW, env })).stdout)[1])
}

/** The same for its Rust tests with "miniature_matches", which compare what the API does not show. */
async function passedInRust(family) {
  const env = { BREEZE_TEST_GPU_MODULE: path.join(prebuilds, 'gpu', 'libbreeze-ggml-vulkan.so') }
  const cargo = async (...flags) =>
    (await succeed('cargo', ['test', '--release', '--locked', '--lib', '--', ...flags], { ...SLOW, env })).stdout
  const names = (await cargo('--list')).match(new RegExp(`^${family}::\\S*miniature_matches\\w*`, 'gm')) ?? []
  for (const name of names) assert.match(await cargo('--exact', name, '--nocapture'), /Running on Vulkan/, name)
  return names.length
}

test('every family matches its independent reference', async (t) => {
  const inspections = await Promise.all(Object.values(await exactMiniatures()).map((model) => inspect(model)))
  for (const family of new Set(inspections.map(({ info }) => info.family))) {
    await t.test(family, async (t) => {
      const passed = (await passedInJavaScript(family)) + (await passedInRust(family))
      assert.ok(passed > 0, 'it has no test of its miniature against a reference')
      t.diagnostic(`${passed} tests`)
    })
  }
})
