// Speaks a sentence to hello.wav:  node examples/node.mjs

import { Engine } from 'breeze-tts'

const engine = await Engine.load()
try {
  const audio = await engine.synthesize('Hello from breeze. It is 3:45 pm.')
  await audio.save('hello.wav')
  for (const { start, text } of audio.words) console.log(`${start.toFixed(2)} s  ${text}`)
} finally {
  await engine.dispose()
}
