'use strict'
// The same API in Bare. It saves a sentence, then stops a long text early:  npx bare examples/bare.js

// Bare has no AbortController of its own.
const AbortController = require('bare-abort-controller')
const { BreezeError, Engine } = require('breeze-tts')

async function main() {
  const engine = await Engine.load()
  try {
    const audio = await engine.synthesize('Hello from Bare.')
    await audio.save('bare.wav')
    console.log(`Saved ${audio.duration.toFixed(1)} s to bare.wav`)

    const stop = new AbortController()
    for await (const chunk of engine.stream('This goes on and on. '.repeat(100), { signal: stop.signal })) {
      console.log(`Got "${chunk.text.trim()}"`)
      stop.abort('Heard enough')
    }
  } catch (error) {
    if (!(error instanceof BreezeError && error.name === 'AbortError')) throw error
    console.log('Stopped')
  } finally {
    await engine.dispose()
  }
}

main()
