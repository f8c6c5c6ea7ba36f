'use strict'
// The parts of the command line whose cases a whole run cannot set up.

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')

const { Audio } = require('../index')
const flags = require('../lib/cli/flags')
const { decode, withoutColours } = require('../lib/cli/input')
const { Subtitles } = require('../lib/cli/subtitles')
const { Terminal } = require('../lib/cli/terminal')
const options = require('../lib/options')

test('every option of the API has a flag', () => {
  const loading = Object.keys(options.LOADING).filter((name) => !(name in options.WATCHING))
  assert.deepEqual(
    loading.filter((name) => !(name in flags.LOADING)),
    [],
  )
  const speaking = flags.speechFlags(Object.keys(options.speechChecks(Object.keys(options.SPEAKING_BY_MODEL))))
  const known = Object.keys(flags.SPEAKING).map((name) => `--${flags.flagName(name)}`)
  assert.deepEqual(
    speaking.filter((flag) => !known.includes(flag)),
    [],
  )
})

test('text is decoded alike wherever its bytes are cut', async () => {
  const text = 'A café, “déjà vu” é'
  const encodings = [
    Buffer.from(text),
    Buffer.from(`\ufeff${text}`),
    Buffer.from(`\ufeff${text}`, 'utf16le'),
    Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    Buffer.from('A caf\xe9, \x93d\xe9j\xe0 vu\x94 \xe9', 'latin1'),
  ]
  const decodeAll = async (blocks) => {
    let decoded = ''
    for await (const part of decode(blocks, undefined, () => {})) decoded += part
    return decoded
  }
  for (const bytes of encodings) {
    for (let cut = 0; cut <= bytes.length; cut++)
      assert.equal(await decodeAll([bytes.subarray(0, cut), bytes.subarray(cut)]), text)
    assert.equal(await decodeAll(Array.from(bytes, (byte) => Buffer.of(byte))), text)
  }
  assert.equal(await decodeAll([Buffer.from('caf\xe9', 'latin1')]), 'café')
})

test('terminal codes are dropped wherever the text is cut', async () => {
  const text = '\x1b[?25lA \x1b[1;31mred\x1b[0m [1] door'
  for (let cut = 0; cut <= text.length; cut++) {
    let plain = ''
    for await (const part of withoutColours([text.slice(0, cut), text.slice(cut)])) plain += part
    assert.equal(plain, 'A red [1] door')
  }
})

describe('subtitles without word times', () => {
  const write = (file, chunks) => {
    const subtitles = new Subtitles(file)
    const audio = ([text, seconds]) => new Audio({ text, samples: new Float32Array(seconds * 10), sampleRate: 10 })
    return subtitles.header + chunks.map((chunk) => subtitles.add(audio(chunk))).join('') + subtitles.flush()
  }
  const textsOf = (subtitles) => subtitles.split('\n').filter((_, line) => line % 4 === 2)

  test('last from one text to the next', () => {
    const chunks = [
      ['One.\n\n', 1],
      ['', 0.5],
      ['<break time="1s"/>', 3600],
      ['Two\r\n\r\nlines', 2],
    ]
    const expected = '1\n00:00:00,000 --> 00:00:01,500\nOne.\n\n2\n01:00:01,500 --> 01:00:03,500\nTwo lines\n\n'
    assert.equal(write('a.srt', chunks), expected)
    assert.equal(write('a.VTT', chunks), `WEBVTT\n\n${expected.replaceAll(',', '.')}`)
  })

  test('cut long text between words, and lose none', () => {
    for (const [text, space] of [
      ['say "it" again '.repeat(20).trim(), ' '],
      ['今天天气很好'.repeat(50), ''],
    ]) {
      const cues = textsOf(write('a.srt', [[text, 30]]))
      assert.equal(cues.join(space), text)
      assert.ok(
        cues.every((cue) => cue.length > 40 && cue.length <= 84),
        cues.join('\n'),
      )
    }
  })

  test('keep what looks like markup as text', () => {
    const text = '<i>a</i> {\\an8} &amp; 1 --> 2'
    const [cue] = textsOf(write('a.srt', [[text, 1]]))
    assert.doesNotMatch(cue, /<[/i]|\{\\|&amp;|-->/)
    assert.equal(cue.replaceAll('\u2060', ''), text)
    assert.ok(write('a.vtt', [[text, 1]]).includes('\n&lt;i&gt;a&lt;/i&gt; {\\an8} &amp;amp; 1 --&gt; 2\n'))
  })
})

test('a progress line fits a terminal of any width, and gives way to a warning', () => {
  process.env.TERM = 'xterm'
  for (const columns of [20, 60, 80, 200]) {
    const written = []
    const terminal = new Terminal({ isTTY: true, columns, write: (text) => written.push(text) })
    terminal.onProgress({ phase: 'download', file: `${'long-'.repeat(30)}.onnx`, loaded: 5e6, total: 1e7 })
    terminal.warn('Mind the gap')
    const [bar, ...rest] = written
    assert.ok(bar.startsWith('\r\x1b[K') && bar.length - 4 < columns && bar.includes('50%'), bar)
    assert.deepEqual(rest, ['\r\x1b[K', 'Warning: Mind the gap\n'])
  }
})
