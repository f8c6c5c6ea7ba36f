'use strict'
// Mesa's software Vulkan driver, which stands in for a GPU. It needs the system's Vulkan loader, and micromamba.

const fs = require('node:fs')
const path = require('node:path')
const { prebuilds } = require('../../scripts/build')
const { installTools } = require('../../scripts/conda')

/** Call it before the addon first looks for devices. A driver that VK_ICD_FILENAMES names is kept. */
function useSoftwareVulkan() {
  if (process.env.VK_ICD_FILENAMES) return
  // Debian 12's Mesa 22.3 crashes in these shaders.
  const prefix = installTools('mesa', ['mesa-lavapipe=26.2.1'])
  Object.assign(process.env, {
    VK_ICD_FILENAMES: path.join(prefix, 'share', 'vulkan', 'icd.d', 'lvp_icd.x86_64.json'),
    // ggml passes over a software device unless it is named.
    GGML_VK_VISIBLE_DEVICES: '0',
    // Optimising the shaders would take longer than running them.
    GALLIVM_PERF: 'nopt',
  })
}

/** For a test that any GPU serves. */
function useSoftwareVulkanIfOnlyModule() {
  if (fs.readdirSync(path.join(prebuilds, 'gpu')).every((module) => module.includes('vulkan'))) useSoftwareVulkan()
}

module.exports = { useSoftwareVulkan, useSoftwareVulkanIfOnlyModule }
