'use strict'
// The check that `device: 'auto'` makes, on a real GPU module. With only Vulkan's, Mesa's driver stands in.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { modelNames } = require('../../lib/tools')
const { miniature, scratch } = require('../support/engines')
const { CLI, succeed } = require('../support/programs')
const { useSoftwareVulkanIfOnlyModule } = require('../support/software-vulkan')

useSoftwareVulkanIfOnlyModule()

for (const name of modelNames()) {
  for (const quantization of ['f32', 'f16', 'q8_0', 'q4_k']) {
    test(`the GPU passes for ${name} in ${quantization}, with every operation tried, and is tried once`, async (t) => {
      const model = ['--model', (await miniature(name)).checkpoint, '--quantization', quantization]
      const parameters = [CLI, 'preview', 'Hi.', ...model, '--cache-dir', fs.mkdtempSync(path.join(scratch, 'cache-'))]
      const log = async () => (await succeed(process.execPath, parameters, { env: { BREEZE_LOG: '1' } })).stderr
      const first = await log()
      assert.doesNotMatch(first, /passed over|cannot be used|no known answer/)
      t.diagnostic(/tried .* on known answers.*/.exec(first)[0])
      assert.doesNotMatch(await log(), /passed over|cannot be used|on known answers/)
    })
  }
}
