// Speaks Spanish with no program installed, by eSpeak NG as WebAssembly. That package is GPL, unlike this one.
//
//   npm install espeak-ng
//   node examples/phonemizer.mjs [MODEL]

import { Engine } from 'breeze-tts'
// @ts-expect-error It has no types.
import eSpeak from 'espeak-ng'

/** @type {(text: string, language: string) => Promise<string>} */
async function phonemizer(text, language) {
  const { FS } = await eSpeak({
    // Its default is this script's path, which it takes only in Latin letters.
    thisProgram: 'espeak-ng',
    arguments: ['-q', '-b', '1', '--ipa', '-v', language, '-f', 'text', '--phonout', 'ipa'],
    // As a file, so that no text is taken for an option.
    preRun: [(/** @type {any} */ module) => module.FS.writeFile('text', text)],
  })
  return FS.readFile('ipa', { encoding: 'utf8' })
}

const engine = await Engine.load({ model: process.argv[2] ?? 'kokoro', phonemizer })
try {
  const audio = await engine.synthesize('Son las 8. ¡Buenos días!', { language: 'es' })
  await audio.save('hola.wav')
  console.log(audio.phonemes.map(({ symbol }) => symbol).join(''))
} finally {
  await engine.dispose()
}
