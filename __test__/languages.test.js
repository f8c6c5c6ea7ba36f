'use strict'
// Languages other than English. The expected phonemes are what eSpeak NG 1.51 prints, in each model's symbols.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { Engine } = require('..')
const { assertSameSamples, collect, load, miniature, scratch } = require('./support/engines')
const { NEEDS_ESPEAK, piperIn } = require('./support/languages')

const fieldOf = (pieces, name) => pieces.map((piece) => piece[name])
const warningsOf = (pieces) => pieces.flatMap(({ warnings }) => warnings)
const loadKokoro = async (t, options) =>
  load(t, { model: (await miniature('kokoro')).checkpoint, cacheDir: scratch, offline: true, ...options })

describe('with eSpeak NG', () => {
  test(
    'a Piper voice reads its own language, with its punctuation and the times of its words',
    NEEDS_ESPEAK,
    async (t) => {
      const engine = await load(t, await piperIn('de'))
      const text = 'Ja, es ist 8 Uhr!'
      const [piece] = await engine.preview(text)
      assert.equal(piece.phonemes, 'jˈɑː, ɛsɪst ˈaxt ˈuːɾ!')
      assert.deepEqual(fieldOf(piece.words, 'phonemes'), ['jˈɑː', 'ɛs', 'ɪst', 'ˈaxt', 'ˈuːɾ'])
      const audio = await engine.synthesize(text, { seed: 1 })
      assert.deepEqual(fieldOf(audio.words, 'text'), ['Ja', 'es', 'ist', '8', 'Uhr'])
      assert.ok(
        audio.words.every(
          (word, index) => word.start < word.end && word.end <= (audio.words[index + 1]?.end ?? audio.duration),
        ),
      )
      assertSameSamples(await collect(engine.stream([...text], { seed: 1 })), audio)
    },
  )

  test('text is never taken for phonemes, options or markup', NEEDS_ESPEAK, async (t) => {
    const engine = await load(t, await piperIn('es'))
    const read = async (text) => fieldOf(await engine.preview(text, { normalize: false }), 'phonemes').join()
    assert.equal(await read('[[chica]]'), await read('chica'))
    assert.equal(await read('uno\n[[mksmsk]]\ndos'), await read('uno mksmsk dos'))
    assert.match(await read('--version'), /^bˈeɾsjon$/)
    assert.match(await read('<speak>hola</speak>'), /speˈak/)
  })

  test(
    'many requests in more languages than it keeps processes for each get their own answer',
    NEEDS_ESPEAK,
    async (t) => {
      const engine = await loadKokoro(t)
      const expected = { es: 'ˈoʧo.', fr: 'yˈit.', it: 'ˈɔtːo.', 'pt-BR': 'ˈoɪtʊ.', hi: 'ˈaːʈʰ.' }
      const cases = [1, 2, 3, 4].flatMap(() => Object.entries(expected))
      const said = await Promise.all(
        cases.map(async ([language]) => (await engine.preview('8.', { language }))[0].phonemes),
      )
      assert.deepEqual(said, fieldOf(cases, 1))
    },
  )

  test("a Kokoro voice's name or file name sets its language", NEEDS_ESPEAK, async (t) => {
    const engine = await loadKokoro(t)
    for (const voice of ['ef_dora', path.join('some', 'ef_dora.bin'), { af_sky: 1, em_alex: 2 }]) {
      const [{ language, spoken, warnings }] = await engine.preview('Cuesta 12,50 €', { voice })
      assert.deepEqual([language, spoken, warnings], ['es', 'Cuesta doce euros con cincuenta céntimos.', []])
    }
    const ssml = await engine.preview('<speak>Take 2 <voice name="if_sara">2</voice></speak>')
    assert.deepEqual(fieldOf(ssml, 'spoken'), ['Take two', 'due.'])
  })

  test('with no voice, Kokoro speaks a text by the usual voice of its language', NEEDS_ESPEAK, async (t) => {
    const [engine, text] = [await loadKokoro(t), 'Hola. Tengo 3 gatos en casa.']
    assert.deepEqual(fieldOf(await engine.preview(text), 'language'), ['es', 'es'])
    assertSameSamples(
      await engine.synthesize(text, { seed: 1 }),
      await engine.synthesize(text, { seed: 1, voice: 'ef_dora' }),
    )
  })
})

describe('a phonemizer', () => {
  test('is asked for each clause, and may take its time', async (t) => {
    const asked = []
    const phonemizer = async (...question) => (asked.push(question), await sleep(5), 'tʃˈika ˈaɪɾe,\n')
    const engine = await loadKokoro(t, { phonemizer })
    const [piece] = await engine.preview('Chica aire, 2 más.', { language: 'pt-BR' })
    assert.deepEqual(asked, [
      ['Chica aire', 'pt-br'],
      ['dois más', 'pt-br'],
    ])
    assert.equal(piece.phonemes, 'ʧˈika ˈIɾe, ʧˈika ˈIɾe.')
    await Promise.all([engine.synthesize('English is built in.'), engine.synthesize('你好', { language: 'zh' })])
    assert.equal(asked.length, 2)
  })

  test('that fails or never answers ends only its own request', async (t) => {
    const failure = new Error('mine')
    const answers = {
      throws: () => Promise.reject(failure),
      number: () => 5,
      huge: () => 'a'.repeat(1e6),
      never: () => new Promise(() => {}),
    }
    const phonemizer = (text) => answers[text.slice(0, -1)]?.() ?? 'ˈaloː'
    const engine = await load(t, { ...(await piperIn('de')), phonemizer })
    await assert.rejects(engine.synthesize('throws.'), failure)
    for (const text of ['number.', 'huge.']) await assert.rejects(engine.synthesize(text), { code: 'ERR_PHONEMIZER' })
    const stop = new AbortController()
    const [aborted, disposed] = [{ signal: stop.signal }, {}].map((options) => engine.synthesize('never.', options))
    assert.ok((await engine.synthesize('Hallo.')).duration > 0)
    stop.abort()
    await assert.rejects(aborted, { code: 'ABORT_ERR' })
    await Promise.all([assert.rejects(disposed, { code: 'ERR_DISPOSED' }), engine.dispose()])
  })
})

test('Mandarin is built in, with its numbers and English words', async (t) => {
  const engine = await loadKokoro(t)
  const [{ language, phonemes, words }] = await engine.preview('我有2个email。')
  assert.deepEqual([language, phonemes], ['zh', 'wo↗ jou↗ lja↓ŋkɤ↘ ˈimˌAl.'])
  assert.deepEqual(fieldOf(words, 'text'), ['我', '有', '2', '个', 'email'])
})

test('a Japanese voice of Kokoro takes only phonemes', async (t) => {
  const [engine, voice] = [await loadKokoro(t), path.join(scratch, 'jf_alpha.bin')]
  fs.copyFileSync(path.join((await miniature('kokoro')).checkpoint, 'voices', 'af_sky.bin'), voice)
  await assert.rejects(engine.synthesize('こんにちは', { voice }), { code: 'ERR_INVALID_OPTION', message: /Japanese/ })
  assert.ok((await engine.synthesize('koɴniʨiβa', { voice, phonemes: true })).duration > 0)
})

for (const [name, brief] of [['supertonic'], ['chatterbox-multilingual', { maxFrames: 8, watermark: false }]]) {
  test(`${name} tells the language of a text, unless it is given one or no rewriting`, async (t) => {
    const engine = await load(t, { model: (await miniature(name)).gguf })
    const text = 'Der Zug kommt um 8 Uhr.'
    const read = async (options) =>
      (await engine.preview(text, options)).map((piece) => `${piece.language}: ${piece.spoken}`)
    assert.deepEqual(await read(), ['de: Der Zug kommt um acht Uhr.'])
    assert.deepEqual(await read({ language: 'nl' }), ['nl: Der Zug kommt um acht Uhr.'])
    assert.deepEqual(await read({ normalize: false }), [`en: ${text}`])
    const speak = (options) => engine.synthesize(text, { seed: 1, ...brief, ...options })
    assertSameSamples(await speak(), await speak({ language: 'de' }))
  })
}

test('a voice of one language warns once of text in another', async (t) => {
  const text = 'Der Zug kommt um 8 Uhr. Er ist heute nicht pünktlich.'
  const [piper, kokoro] = [await load(t), await loadKokoro(t, { phonemizer: () => 'a' })]
  for (const pieces of [await piper.preview(text), await kokoro.preview(text, { voice: 'af_sky' })])
    assert.match(
      warningsOf(pieces).join('\n'),
      /^The text seems to be in the language 'de', but is read as 'en-US'[^\n]*$/,
    )
  assert.match(warningsOf(await kokoro.preview('Hola', { voice: 'af_sky', language: 'es' })).join(), /strong accent/)
})

describe("a Piper voice's settings", () => {
  const speak = (engine, text, options) => engine.synthesize(text, { phonemes: true, seed: 1, ...options })

  test('make one symbol of a vowel cluster, and of no other run in its table', async (t) => {
    const table = ({ phoneme_id_map: ids }) => ({ ...ids, aɪ: ids.x, aʊ: ids.x })
    const engine = await load(
      t,
      await piperIn('de', (own) => ({ phoneme_id_map: table(own), vowel_clusters: [['a', 'ɪ']] })),
    )
    const plain = await load(t, await piperIn('de'))
    assertSameSamples(await speak(engine, 'naɪn haʊs'), await speak(plain, 'nxn haʊs'))
    const lacking = await piperIn('de', () => ({ vowel_clusters: [['a', 'ɪ']] }))
    await assert.rejects(Engine.load(lacking), { code: 'ERR_MODEL_INVALID', message: /cluster aɪ has no id/ })
  })

  test('choose the default speaker', async (t) => {
    const engine = await load(t, await piperIn('de', () => ({ default_speaker_id: 2 })))
    assert.deepEqual(engine.info.voices, ['speaker2', 'speaker0', 'speaker1'])
    assertSameSamples(await speak(engine, 'halo'), await speak(engine, 'halo', { voice: '2' }))
    const beyond = await piperIn('de', () => ({ default_speaker_id: 3 }))
    await assert.rejects(Engine.load(beyond), { code: 'ERR_MODEL_INVALID', message: /no speaker 3/ })
  })

  test('refuse text by name if they have a kind of phonemes that we lack', async (t) => {
    const table = ({ phoneme_id_map: ids }) => ({ ...ids, kʰ: ids.x })
    const thai = await load(t, await piperIn('th', (own) => ({ phoneme_type: 'thai', phoneme_id_map: table(own) })))
    await assert.rejects(thai.synthesize('ขา'), { code: 'ERR_INVALID_OPTION', message: /phoneme_type 'thai'/ })
    assertSameSamples(await speak(thai, 'kʰa'), await speak(thai, 'xa'))
    const pinyin = await load(t, await piperIn('cmn', () => ({ phoneme_type: 'pinyin' })))
    await assert.rejects(speak(pinyin, 'ni3'), { code: 'ERR_MODEL_INVALID', message: /phoneme_type 'pinyin'/ })
  })
})
