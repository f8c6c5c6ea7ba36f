'use strict'
// `engine.preview` shows what speech would use.

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { limits } = require('../index')
const { modelNames } = require('../lib/tools')
const { UNSHAPED, assertNothingHeld, assertSameSamples, collect, load, miniature } = require('./support/engines')

const DOCUMENT = '# Prices 😀\n\nDr. Lee paid **$5**. Then she left.<break time="300ms"/>\n\n- 3 kg\n\n---\n'

const loadMiniature = async (t, name) => load(t, { model: (await miniature(name)).gguf })
const fields = (pieces, ...names) => pieces.map((piece) => names.map((name) => piece[name]))

test('a preview gives each piece as written and as spoken, with what ends it', async (t) => {
  const pieces = await (await load(t)).preview(DOCUMENT)
  assert.deepEqual(fields(pieces, 'spoken', 'cut', 'pause'), [
    ['Prices.', 'heading', 1.15],
    ['Doctor Lee paid five dollars.', 'sentence', 0.55],
    ['Then she left.', 'pause', 0.3],
    ['Three kilograms.', 'paragraph', 0],
  ])
  assert.deepEqual(fields(pieces[1].words, 'text', 'spoken'), [
    ['Dr.', 'Doctor'],
    ['Lee', 'Lee'],
    ['paid', 'paid'],
    ['$5', 'five dollars'],
  ])
  assert.match(pieces[0].warnings.join(), /😀/)
})

for (const name of modelNames()) {
  test(`${name}'s preview accounts for all of the text, in phonemes or in letters`, async (t) => {
    const engine = await loadMiniature(t, name)
    const pieces = await engine.preview(DOCUMENT)
    assert.equal(pieces.map(({ text }) => text).join(''), DOCUMENT)
    const readsPhonemes = engine.info.options.includes('phonemes')
    for (const { phonemes, letters, language, words } of pieces) {
      assert.deepEqual([phonemes !== '', letters !== ''], [readsPhonemes, !readsPhonemes])
      assert.ok([...engine.info.languages, 'und'].includes(language), language)
      for (const word of words) {
        assert.equal(DOCUMENT.slice(word.from, word.to), word.text)
        assert.ok(phonemes.includes(word.phonemes) && (word.phonemes !== '') === readsPhonemes, word.text)
      }
    }
  })
}

for (const name of ['piper', 'kokoro']) {
  test(`${name} speaks a preview's phonemes as it speaks their text`, async (t) => {
    const engine = await loadMiniature(t, name)
    const text = 'Yes, Dr. Lee paid $5 twice.'
    const [{ phonemes }] = await engine.preview(text)
    assertSameSamples(
      await engine.synthesize(phonemes, { seed: 1, phonemes: true }),
      await engine.synthesize(text, { seed: 1, ...UNSHAPED }),
    )
    assert.deepEqual(fields(await engine.preview(phonemes, { phonemes: true }), 'phonemes'), [[phonemes]])
  })
}

test('a preview has the words and the warnings that speech has', async (t) => {
  const engine = await load(t)
  const text = `${DOCUMENT}Say 你好 <break time="99s"/>`
  const [pieces, chunks] = [await engine.preview(text), await collect(engine.stream(text))]
  const all = (list, name) => list.flatMap((item) => item[name])
  const spokenWords = all(pieces, 'words').filter(({ phonemes }) => phonemes)
  assert.deepEqual(fields(spokenWords, 'text', 'from', 'to'), fields(all(chunks, 'words'), 'text', 'from', 'to'))
  assert.equal(all(pieces, 'warnings').length, 3)
  assert.deepEqual(all(pieces, 'warnings'), all(chunks, 'warnings'))
})

test('pauses add up after a piece, and one that opens the text is a piece of its own', async (t) => {
  const engine = await load(t)
  const pieces = await engine.preview('<break time="1s"/>Go<break time="0.1s"/> <break time="0.2s"/>')
  assert.deepEqual(fields(pieces, 'spoken', 'pause'), [
    ['', 1],
    ['Go', 0.3],
  ])
  assert.deepEqual(await engine.preview(''), [])
  assert.deepEqual(fields(await engine.preview('***'), 'text', 'spoken', 'phonemes'), [['***', '', '']])
})

test('the speech options that change the reading change the preview', async (t) => {
  const engine = await load(t)
  const spoken = async (options) => (await engine.preview('Ask Bo at 5', options))[0].spoken
  assert.equal(await spoken({ pronunciations: { Bo: 'beau' } }), 'Ask beau at five.')
  assert.equal(await spoken({ normalize: false }), 'Ask Bo at 5')

  const multilingual = await loadMiniature(t, 'supertonic')
  const pieces = await multilingual.preview('Il a 5 ans.', { language: 'fr' })
  assert.deepEqual(fields(pieces, 'language', 'spoken'), [['fr', 'Il a cinq ans.']])
})

test("a preview's letters show the model's own rewriting", async (t) => {
  const engine = await loadMiniature(t, 'chatterbox-multilingual')
  const kanjiDictionary = path.join(__dirname, 'fixtures', 'chatterbox', 'kanji')
  const [{ spoken, letters }] = await engine.preview('本です。', { language: 'ja', kanjiDictionary })
  assert.deepEqual([spoken, letters.normalize()], ['本です。', 'ほんです。'])
})

test('a preview refuses what speech refuses, and text past its limit', async (t) => {
  const engine = await load(t)
  await assert.rejects(engine.preview(['Hi']), { code: 'ERR_INVALID_OPTION', message: /text must be a string/ })
  await assert.rejects(engine.preview('Hi', { topK: 1 }), { code: 'ERR_INVALID_OPTION', message: /topK/ })
  await assert.rejects(engine.preview('Hi', { language: 'xx' }), { code: 'ERR_INVALID_OPTION', message: /'xx'/ })
  await assert.rejects(engine.preview('a'.repeat(limits.previewCharacters + 1)), { code: 'ERR_LIMIT' })
})

test('a preview stops for its signal, for cancel and for dispose', async (t) => {
  const engine = await load(t)
  const long = 'Go on. '.repeat(100_000)
  const controller = new AbortController()
  const stops = [
    [() => controller.abort(), { signal: controller.signal }, 'ABORT_ERR'],
    [() => engine.cancel(), {}, 'ABORT_ERR'],
    [() => engine.dispose(), {}, 'ERR_DISPOSED'],
  ]
  for (const [stop, options, code] of stops)
    await Promise.all([assert.rejects(engine.preview(long, options), { code }), stop()])
  await assert.rejects(engine.preview('Hi'), { code: 'ERR_DISPOSED' })
  assertNothingHeld()
})
