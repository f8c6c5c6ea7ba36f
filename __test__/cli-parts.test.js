'use strict'
// The parts of the command line whose cases a whole run cannot set up.

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')

const { Audio } = require('../index')
const { commandFlags, parseArguments } = require('../lib/cli/arguments')
const commands = require('../lib/cli/commands')
const { commandHelp } = require('../lib/cli/help')
const { decode, withoutColours } = require('../lib/cli/input')
const { Subtitles } = require('../lib/cli/subtitles')
const { Terminal } = require('../lib/cli/terminal')
const { LOADING, SPEAKING } = require('../lib/options/declarations')

describe('flags', () => {
  const parse = (command, line) => parseArguments(command, line.split(' ')).options

  test('cover every load and speech option that can be typed', () => {
    const covered = commandFlags(commands.say).map(({ option }) => option)
    assert.deepEqual(
      Object.keys({ ...LOADING, ...SPEAKING }).filter((name) => !covered.includes(name)),
      ['onProgress', 'signal'],
    )
  })

  test('have names and letters that are unique in their command', () => {
    for (const command of Object.values(commands)) {
      const spellings = commandFlags(command).flatMap(({ name, short }) => (short ? [name, short] : [name]))
      assert.deepEqual(spellings, [...new Set(spellings)])
    }
  })

  const lines = {
    '-m kokoro -l en-gb -v af_heart --top-k 0': { model: 'kokoro', language: 'en-gb', voice: 'af_heart', topK: 0 },
    '--fast-math on --sharding off --offline': { fastMath: true, sharding: false, offline: true },
    '--no-normalize --phonemes': { normalize: false, phonemes: true },
    '--memory-budget host=1GB,gpu=2GB': { memoryBudget: 'host=1GB,gpu=2GB' },
    '--voice af_heart=2,af_bella=0.5': { voice: { af_heart: 2, af_bella: 0.5 } },
    '--pronounce Bo=beau --pronounce eq==': { pronunciations: { Bo: 'beau', eq: '=' } },
    '--reference-text Hi --reference a.wav': { reference: { audio: 'a.wav', text: 'Hi' } },
    '--watermark off': { watermark: false },
    '--watermark perth.tar': { watermark: 'perth.tar' },
  }
  for (const [line, options] of Object.entries(lines))
    test(`give the API's options for ${line}`, () => assert.deepEqual(parse(commands.say, line), options))

  test('follow from a declaration alone, and so does their help', () => {
    const options = { breathDepth: { type: 'number', range: [0, 2], default: 1, help: 'How deep' } }
    const command = { summary: '', operands: [], examples: [], options }
    assert.deepEqual(parse(command, '--breath-depth 1.5'), { breathDepth: 1.5 })
    assert.match(commandHelp('breathe', command), /--breath-depth N +How deep \(0 to 2; default: 1\)$/m)
  })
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
