'use strict'
// Many requests and long texts on CUDA, with every family's miniature. It needs a GPU that nothing else uses.

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { Engine, devices } = require('../..')
const { modelNames } = require('../../lib/tools')
const { assertNothingHeld, collect, exactMiniatures, load, madeUpClip } = require('../support/engines')
const { assertAgrees } = require('../support/samples')

const CROWD = 32
const LEAST_DECIBELS = 60
const WORDS = 'the small grey cat slept under the very last seat of the morning train'.split(' ')
const TEXTS = Array.from({ length: CROWD }, (_, index) => `Then ${WORDS.slice(index % 11).join(' ')}.`)

const freeBytes = () => devices().find(({ name }) => name === 'CUDA0').freeBytes
const samplesOf = (chunks) => Float32Array.from(chunks.flatMap(({ samples }) => [...samples]))

for (const name of modelNames()) {
  describe(name, () => {
    async function start(t, settings) {
      const engine = await load(t, { device: 'CUDA0', model: (await exactMiniatures())[name], ...settings })
      const options = { seed: 3 }
      if (engine.info.options.includes('maxFrames')) options.maxFrames = 12
      if (engine.info.options.includes('watermark')) options.watermark = false
      // Among its thousands of draws, rounding would turn one.
      if (name === 'breeze') options.temperature = 0
      if (name === 'breeze') options.voice = await engine.createVoice({ audio: madeUpClip(), text: 'A tone.' })
      return { engine, options, stream: (text) => collect(engine.stream(text, options)) }
    }

    test('each stream of a crowd is what it is alone', async (t) => {
      const { stream } = await start(t)
      const together = await Promise.all(TEXTS.map(stream))
      for (const [index, text] of TEXTS.entries())
        assertAgrees(samplesOf(together[index]), samplesOf(await stream(text)), LEAST_DECIBELS)
    })

    test('a long text is what an engine with a budget makes of it piece by piece', async (t) => {
      const speak = ({ engine, options }) => engine.synthesize(TEXTS.concat(TEXTS).join(' '), options)
      const [ahead, inTurn] = [
        await speak(await start(t)),
        await speak(await start(t, { memoryBudget: { gpu: '4GB' } })),
      ]
      assertAgrees(ahead.samples, inTurn.samples, LEAST_DECIBELS)
      assert.deepEqual([ahead.words, ahead.captions, ahead.warnings], [inTurn.words, inTurn.captions, inTurn.warnings])
    })

    test('a crowd keeps to a budget that has room for a few', async (t) => {
      const { peakGpuBytes } = await Engine.plan({ device: 'CUDA0', model: (await exactMiniatures())[name] })
      const [gpu, before] = [peakGpuBytes + 8e6, freeBytes()]
      let least = before
      const watching = setInterval(() => (least = Math.min(least, freeBytes())), 1)
      t.after(() => clearInterval(watching))
      await Promise.all(TEXTS.map((await start(t, { memoryBudget: { gpu } })).stream))
      assert.ok(before > least && before - least <= gpu, `${before - least} bytes of ${gpu}`)
    })

    test('requests that leave a crowd, and a dispose in the middle of one, free all that they took', async (t) => {
      const { engine, options, stream } = await start(t)
      const leave = async (text) => {
        const chunks = engine.stream(`${text} `.repeat(50), options)
        for (let count = 0; count < 6; count++) await chunks.next()
        await chunks.return()
      }
      await leave(TEXTS[0])
      const [stayed] = await Promise.all([stream(TEXTS[0]), ...TEXTS.map(leave)])
      assertAgrees(samplesOf(stayed), samplesOf(await stream(TEXTS[0])), LEAST_DECIBELS)
      const endless = TEXTS.map((text) => engine.synthesize(`${text} `.repeat(999), options).catch(({ code }) => code))
      await stream(TEXTS[0])
      await engine.dispose()
      assert.deepEqual(await Promise.all(endless), Array(CROWD).fill('ERR_DISPOSED'))
      assertNothingHeld()
    })
  })
}
