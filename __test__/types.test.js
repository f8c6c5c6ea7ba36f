'use strict'
// index.d.ts beside the web's types, in TypeScript from before and after typed arrays became generic.

const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')

const declared = require('../lib/options/declarations')
const { linkedProject, root } = require('./support/install')
const { installNpmTool } = require('./support/npm-tools')
const { succeed } = require('./support/programs')

/** Every optional entry of a table, as `undefined`. */
const unset = (options) =>
  Object.keys(options)
    .filter((name) => !options[name].required)
    .map((name) => `${name}: undefined`)

const SOURCE = `
  import { Audio, Engine, convert, encode, inspect, play, quantize } from 'breeze-tts'

  export async function web(engine: Engine, buffer: AudioBuffer, anySamples: Float32Array, anyBytes: Uint8Array) {
    const audio = await engine.synthesize('Hello.', { signal: new AbortController().signal })
    new Response(audio.toWav())
    new Blob([audio.toWav(), await audio.encode('mp3')])
    for await (const bytes of encode(engine.stream('Hello.'), { format: 'opus' })) new Blob([bytes])
    buffer.copyToChannel(audio.samples, 0)
    postMessage(audio.samples, '*', [audio.samples.buffer])
    new Blob([(await engine.createVoice({ audio })).toBytes()])
    await engine.createVoice({ audio: anyBytes })
    new Audio({ samples: anySamples, sampleRate: 8000 })
    // @ts-expect-error
    buffer.copyToChannel(audio.toWav(), 0)
  }

  export async function optional(audio: Audio) {
    const engine = await Engine.load({ ${unset(declared.LOADING)} })
    await Engine.load({ memoryBudget: { ${unset(declared.BUDGETING.memoryBudget.fields)} } })
    await Engine.plan({ ${unset(declared.PLANNING)} })
    await engine.synthesize('Hello.', { ${unset(declared.SPEAKING)} })
    await engine.createVoice({ audio, ${unset(declared.CLONING)} })
    await convert('a', 'b', { ${unset(declared.CONVERTING)} })
    await quantize('a', 'b', { ${unset(declared.QUANTIZING)} })
    await inspect('a', { ${unset(declared.PREPARING)} })
    await audio.save('a', { ${unset(declared.ENCODING)} })
    play(audio, { ${unset(declared.PLAYING)} }).pause()
    audio.toWav({ ${unset(declared.WAV)} })
    new Audio({ ...audio, text: undefined, words: undefined, warnings: undefined, timings: undefined })
    // @ts-expect-error
    await engine.createVoice({ audio: undefined })
  }`

// As a development dependency, the old one's `tsc` would take the place of the new one's.
const compilers = {
  '5.0': () => installNpmTool('typescript', '5.0.4'),
  [require('typescript/package.json').version]: () => path.join(root, 'node_modules'),
}

for (const [version, findModules] of Object.entries(compilers)) {
  test(`audio fits the web's types, and any option may be undefined, in TypeScript ${version}`, async () => {
    const cwd = linkedProject()
    fs.writeFileSync(path.join(cwd, 'use.mts'), SOURCE)
    const tsc = path.join(await findModules(), 'typescript', 'bin', 'tsc')
    const flags = '--noEmit --strict --exactOptionalPropertyTypes --skipDefaultLibCheck --module node16 --target es2022'
    await succeed(process.execPath, [tsc, ...flags.split(' '), 'use.mts'], { cwd })
  })
}
