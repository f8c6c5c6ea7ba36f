'use strict'
// Joining audio, subtitles, progress, and speed, pitch and volume in every family.

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { Audio } = require('../index')
const { modelNames } = require('../lib/tools')
const { ENDLESS_TEXT, UNSHAPED, assertSameSamples, collect, load, miniature } = require('./support/engines')
const { assertAgrees, energy } = require('./support/samples')

const TEXT = 'Pay $5 😀 now. <mark name="then"/>Then go home.\n\nGoodbye.'
const cuesOf = (subtitles) =>
  Array.from(subtitles.matchAll(/(\d+):(\d+):(\d+)[,.](\d+) --> (\d+):(\d+):(\d+)[,.](\d+)\n(.*)/g), (match) => {
    const seconds = (at) => match[at] * 3600 + match[at + 1] * 60 + match[at + 2] * 1 + match[at + 3] / 1000
    return { start: seconds(1), end: seconds(5), text: match[9] }
  })
const textsOf = (audio) => cuesOf(audio.toSubtitles('srt')).map(({ text }) => text)

describe('Audio.concat', () => {
  test("makes a stream's chunks what synthesize gives", async (t) => {
    const engine = await load(t)
    const [whole, chunks] = [
      await engine.synthesize(TEXT, { seed: 1 }),
      await collect(engine.stream(TEXT, { seed: 1 })),
    ]
    assert.deepEqual({ ...Audio.concat(chunks), timings: {} }, { ...whole, timings: {} })
    const later = Audio.concat(chunks.slice(chunks.findIndex(({ text }) => text.includes('Goodbye'))))
    const [{ start, from, to }] = later.words
    assert.equal(later.text.slice(from, to), 'Goodbye')
    assert.ok(Math.abs(start - (whole.words.at(-1).start - (whole.duration - later.duration))) < 1e-9)
  })

  test('moves the times and the places of a second utterance along', async (t) => {
    const engine = await load(t)
    const [first, second] = [await engine.synthesize('One two.'), await engine.synthesize(TEXT)]
    const silence = new Audio({ samples: new Float32Array(first.sampleRate), sampleRate: first.sampleRate })
    const joined = Audio.concat([first, silence, second])
    assertSameSamples(joined, [first, silence, second])
    assert.equal(joined.text, `One two. ${TEXT}`)
    for (const { text, from, to } of joined.words) assert.equal(joined.text.slice(from, to), text)
    const lastTimes = ({ words, phonemes, marks, captions }) => [
      ...[words, phonemes].map((list) => list.at(-1).end),
      marks[0].time,
      captions.at(-1).start,
    ]
    for (const [index, time] of lastTimes(joined).entries())
      assert.ok(Math.abs(time - lastTimes(second)[index] - first.duration - 1) < 1e-9)
    assert.deepEqual(joined.warnings, second.warnings)
  })

  test('refuses what it cannot join', () => {
    const at = (sampleRate) => new Audio({ samples: new Float32Array(1), sampleRate })
    for (const list of [[], at(8000), [at(8000), at(16_000)], [null], 'text', undefined])
      assert.throws(() => Audio.concat(list), { code: 'ERR_INVALID_OPTION' })
  })
})

describe('subtitles', () => {
  test("are timed by the engine's words, and show the text without its markup", async (t) => {
    const text =
      '# The *plan*\n\n<p>Tom &amp; “Jo” paid <b>$5</b>, see [this](http://a.b/c).</p><!-- no -->\n- Is 1 < 2?'
    const audio = await (await load(t)).synthesize(text, { seed: 1 })
    const cues = cuesOf(audio.toSubtitles('vtt'))
    assert.deepEqual(
      cues.map(({ text }) => text),
      ['The plan.', 'Tom &amp; “Jo” paid $5, see this.', 'Is 1 &lt; 2?'],
    )
    const word = (written) => audio.words.find(({ text }) => text === written)
    assert.ok(Math.abs(cues[1].start - word('Tom').start) < 0.001 && Math.abs(cues[1].end - word('this').end) < 0.001)
  })

  test('break a long sentence at its punctuation, with word times or without', async (t) => {
    const parts = [
      'When at last the storm had passed over all of the hills,',
      '"the whole village came down to the water and looked at what was left of the boats";',
      'nobody spoke.',
    ]
    const spoken = await (await load(t)).synthesize(parts.join(' '))
    for (const audio of [spoken, new Audio({ ...spoken, words: [], captions: undefined })])
      assert.deepEqual(textsOf(audio), parts)
  })

  test('follow the sentences of a model that has no word times', async (t) => {
    const engine = await load(t, { model: (await miniature('supertonic')).gguf })
    const chunks = await collect(engine.stream('First **one**. Second one.', { seed: 1 }))
    const cues = cuesOf(Audio.concat(chunks).toSubtitles())
    assert.deepEqual(
      cues.map(({ text }) => text),
      ['First one.', 'Second one.'],
    )
    assert.ok(Math.abs(cues[1].start - chunks.find(({ text }) => text.includes('Second')).start) < 0.001)
  })

  const made = (text, seconds) => new Audio({ text, samples: new Float32Array(seconds * 10), sampleRate: 10 })

  test('last from one text to the next', () => {
    const audio = Audio.concat([made('One.\n\n', 1), made('', 0.5), made(' ', 3600), made('Two\r\n\r\nlines', 2)])
    const expected = '1\n00:00:00,000 --> 00:00:01,500\nOne.\n\n2\n01:00:01,500 --> 01:00:03,500\nTwo lines\n\n'
    assert.equal(audio.toSubtitles('srt'), expected)
    assert.equal(audio.toSubtitles('vtt'), `WEBVTT\n\n${expected.replaceAll(',', '.')}`)
    assert.throws(() => audio.toSubtitles('ass'), { code: 'ERR_INVALID_OPTION' })
  })

  test('cut text that has no punctuation between words, and lose none', () => {
    for (const [text, space, most] of [
      ['say "it" again '.repeat(20).trim(), ' ', 84],
      ['今天天气很好'.repeat(50), '', 42],
    ]) {
      const cues = textsOf(made(text, 30))
      assert.equal(cues.join(space), text)
      assert.ok(
        cues.every((cue) => cue.length > most / 2.1 && cue.length <= most),
        cues.join('\n'),
      )
    }
  })

  test('keep what looks like markup as text', () => {
    const text = '<i>a</i> {\\an8} &amp; 1 --> 2'
    const [cue] = textsOf(made(text, 1))
    assert.doesNotMatch(cue, /<[/i]|\{\\|&amp;|-->/)
    assert.equal(cue.replaceAll('\u2060', ''), text)
    assert.ok(made(text, 1).toSubtitles('vtt').includes('\n&lt;i&gt;a&lt;/i&gt; {\\an8} &amp;amp; 1 --&gt; 2\n'))
  })
})

describe('onProgress', () => {
  const text = 'One. Two two. Three.  '

  test('counts the characters that have been spoken, whole or streamed', async (t) => {
    const engine = await load(t)
    const starts = (await engine.preview(text)).map((piece) => text.indexOf(piece.text))
    for (const [speak, total] of [
      [(options) => engine.synthesize(text, options), text.length],
      [(options) => collect(engine.stream(text, options)), text.length],
      [(options) => collect(engine.stream([...text], options)), 0],
    ]) {
      const seen = []
      await speak({ onProgress: (progress) => seen.push(progress) })
      const last = { phase: 'speak', loaded: text.length, total: text.length }
      assert.deepEqual(seen, [...starts.map((loaded) => ({ phase: 'speak', loaded, total })), last])
    }
  })

  test('ends the request if it throws', async (t) => {
    const engine = await load(t)
    const onProgress = () => assert.fail('Enough')
    await assert.rejects(engine.synthesize(ENDLESS_TEXT, { onProgress }), /Enough/)
    await assert.rejects(collect(engine.stream(ENDLESS_TEXT, { onProgress })), /Enough/)
  })
})

for (const name of modelNames().filter((name) => !name.includes('-'))) {
  describe(name, () => {
    const speaking = async (t) => {
      const engine = await load(t, { model: (await miniature(name)).gguf })
      const usual = { seed: 1, ...UNSHAPED, maxFrames: engine.info.options.includes('maxFrames') ? 20 : undefined }
      const speak = (options, text = 'Hello there, good people.') => engine.synthesize(text, { ...usual, ...options })
      return { engine, usual, speak }
    }

    test('stretches by just the factor that is beyond its own durations, and word times follow', async (t) => {
      const { speak } = await speaking(t)
      for (const [speed, factor] of [
        [2, 5],
        [0.4, 0.25],
      ]) {
        const [one, other] = [await speak({ speed }), await speak({ speed: speed * factor })]
        assert.ok(Math.abs((factor * other.duration) / one.duration - 1) < 0.01, `${one.duration}, ${other.duration}`)
        for (const [index, { end }] of one.words.entries())
          assert.ok(Math.abs(factor * other.words[index].end - end) < 1e-4)
      }
    })

    test('keeps its length at another pitch, and gives the same samples streamed', async (t) => {
      const { engine, usual, speak } = await speaking(t)
      const [plain, higher] = [await speak({}), await speak({ pitch: 5 })]
      assert.ok(Math.abs(higher.samples.length - plain.samples.length) <= 2)
      assert.notDeepEqual(higher.samples.subarray(0, 2000), plain.samples.subarray(0, 2000))
      const options = { ...usual, pitch: -3, speed: 2.5, pauses: true, loudness: true }
      assertSameSamples(await collect(engine.stream('Hi there.', options)), await speak(options, 'Hi there.'))
    })

    test('takes volume in decibels, and <prosody> on top of the options', async (t) => {
      const { speak } = await speaking(t)
      const [plain, softer] = [await speak({}), await speak({ volume: -20 })]
      assert.ok(Math.abs(energy(plain.samples) / energy(softer.samples) - 100) < 0.01)
      const marked = '<prosody rate="200%" pitch="+1st" volume="-4dB">Hello there, good people.</prosody>'
      const [split, whole] = [
        { speed: 1.5, pitch: 2, volume: -2 },
        { speed: 3, pitch: 3, volume: -6 },
      ]
      const audio = await speak(split, marked)
      assertAgrees(audio.samples, (await speak(whole)).samples, 100)
      assert.ok(!audio.warnings.join().includes('prosody'))
    })
  })
}
