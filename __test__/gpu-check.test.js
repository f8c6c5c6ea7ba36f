'use strict'
// How `device: 'auto'` decides on a GPU. A stand-in module computes on the CPU, with the faults that a test asks for.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, describe, test } = require('node:test')
const { packageName } = require('../lib/packages')
const { modelNames } = require('../lib/tools')
const { prebuilds } = require('../scripts/build')
const { ggmlSource } = require('../scripts/ggml-source')
const { DEFAULT_MODEL, exactMiniatures, miniature, scratch } = require('./support/engines')
const { installPacked, platform } = require('./support/install')
const { succeed } = require('./support/programs')

const GPU = 'StandIn0'
const newFolder = () => fs.mkdtempSync(path.join(scratch, 'cache-'))

describe('the check of a GPU', { skip: platform !== 'linux-x64' && 'the stand-in is built for Linux x64' }, () => {
  const library = (pattern) =>
    path.join(prebuilds, String(fs.readdirSync(prebuilds).find((name) => pattern.test(name))))
  let program, cpuModule, models

  before(async () => {
    const project = await installPacked()
    program = path.join(project, 'node_modules', 'breeze-tts', 'bin', 'breeze-tts.js')
    const addonFolder = path.dirname(require.resolve(`${packageName(platform)}/breeze-tts.node`, { paths: [project] }))
    cpuModule = path.join(addonFolder, 'libbreeze-ggml-cpu-x64.so')
    fs.mkdirSync(path.join(addonFolder, 'gpu'))
    const includes = ['include', 'src'].map((folder) => `-I${path.join(ggmlSource(), folder)}`)
    const source = path.join(__dirname, 'fixtures', 'stand-in-gpu.cpp')
    const output = path.join(addonFolder, 'gpu', 'libbreeze-ggml-vulkan.so')
    await succeed('c++', ['-shared', '-fPIC', '-O1', ...includes, source, library(/ggml-\d/), '-o', output])
    models = await exactMiniatures()
  })

  /** Speaks in a process of its own. Gives the device that did it, the samples and the log. */
  async function say({ model = models[DEFAULT_MODEL], cacheDir = newFolder(), flags = [], ...faults } = {}) {
    const env = { BREEZE_LOG: '1', STAND_IN_CPU: cpuModule, STAND_IN_DRIVER: '1.0' }
    for (const [name, value] of Object.entries(faults)) env[`STAND_IN_${name.toUpperCase()}`] = value
    const options = ['--model', model, '--cache-dir', cacheDir, '--seed', '1', '--threads', '1', '--timings', ...flags]
    const { bytes, stderr } = await succeed(process.execPath, [program, 'say', 'Hi.', '--raw', ...options], { env })
    return {
      device: /times real time on (\w+)/.exec(stderr)[1],
      wasTried: /on known answers/.test(stderr),
      bytes,
      log: stderr,
    }
  }

  for (const name of modelNames()) {
    test(`tries all that ${name} needs, in F32 and in Q8_0, and a sound GPU passes`, async () => {
      const quantized = { model: (await miniature(name)).checkpoint, flags: ['--quantization', 'q8_0'] }
      for (const { device, wasTried, log } of [await say({ model: models[name] }), await say(quantized)]) {
        assert.deepEqual({ device, wasTried }, { device: GPU, wasTried: true }, log)
        assert.doesNotMatch(log, /no known answer/)
      }
    })
  }

  for (const [kind, fault, reason] of [
    ['rounds products to half', { rounds: 'MUL_MAT' }, /its product of many rows in f32 is off by \d\.\de-4/],
    ['gives a NaN', { spoils: 'TANH' }, /its tanh in f32 is off by NaN/],
    ['lacks an operation', { lacks: 'MUL_MAT' }, /MUL_MAT/],
  ]) {
    test(`a GPU that ${kind} costs only a line of the log`, async () => {
      const { device, bytes, log } = await say(fault)
      assert.equal(device, 'CPU')
      assert.match(/StandIn0 is passed over: .*/.exec(log)[0], reason)
      assert.ok(bytes.length > 0 && bytes.equals((await say({ flags: ['--device', 'cpu'] })).bytes))
    })
  }

  test('a fault in an operation that the model does not need does not count', async () => {
    assert.equal((await say({ spoils: 'ARGMAX' })).device, GPU)
  })

  test('a GPU that is named is taken untried', async () => {
    const { device, wasTried } = await say({ rounds: 'MUL_MAT', flags: ['--device', GPU] })
    assert.deepEqual({ device, wasTried }, { device: GPU, wasTried: false })
  })

  test('the outcome is remembered until the driver or the model changes', async () => {
    const cacheDir = newFolder()
    const outcome = async (options) => {
      const { device, wasTried } = await say({ cacheDir, ...options })
      return `${device}, ${wasTried ? 'tried' : 'remembered'}`
    }
    assert.equal(await outcome({ rounds: 'MUL_MAT' }), 'CPU, tried')
    assert.equal(await outcome({}), 'CPU, remembered')
    assert.equal(await outcome({ driver: '1.1' }), `${GPU}, tried`)
    assert.equal(await outcome({ driver: '1.1' }), `${GPU}, remembered`)
    assert.equal(await outcome({ driver: '1.1', model: models[modelNames()[1]] }), `${GPU}, tried`)
  })

  test('a cache that cannot be written only means another try', async () => {
    const cacheDir = newFolder()
    fs.writeFileSync(path.join(cacheDir, 'gpu-checks'), '')
    for (const { device, wasTried } of [await say({ cacheDir }), await say({ cacheDir })])
      assert.deepEqual({ device, wasTried }, { device: GPU, wasTried: true })
  })
})
