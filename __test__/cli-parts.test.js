'use strict'
// The parts of the command line whose cases a whole run cannot set up.

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')

const { commandFlags, parseArguments } = require('../lib/cli/arguments')
const commands = require('../lib/cli/commands')
const { commandHelp } = require('../lib/cli/help')
const { decoding, withoutColours } = require('../lib/cli/input')
const { Terminal } = require('../lib/cli/terminal')
const { LOADING, SPEAKING } = require('../lib/options/declarations')

describe('flags', () => {
  const parse = (command, line) => parseArguments(command, line.split(' ')).options

  test('cover every load and speech option that can be typed', () => {
    const covered = commandFlags(commands.say).map(({ option }) => option)
    assert.deepEqual(
      Object.keys({ ...LOADING, ...SPEAKING }).filter((name) => !covered.includes(name)),
      ['phonemizer', 'onProgress', 'signal'],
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
    '--loudness -16 --pitch -2.5 --volume=-3': { loudness: -16, pitch: -2.5, volume: -3 },
    '--pauses-sentence 0.3 --no-loudness': { pauses: { sentence: 0.3 }, loudness: false },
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

describe('wherever its bytes are cut,', () => {
  const text = 'A café, “déjà vu” 😀 é'
  const utf16 = (string) => Buffer.from(string, 'utf16le')
  const latin1 = (string) => Buffer.from(string, 'latin1')

  /** In two at every place, and a byte at a time. */
  const cutsOf = (bytes) => [
    ...Array.from({ length: bytes.length + 1 }, (_, cut) => [bytes.subarray(0, cut), bytes.subarray(cut)]),
    Array.from(bytes, (byte) => Buffer.of(byte)),
  ]
  const decodeAll = async (blocks, encoding) => {
    let decoded = ''
    for await (const part of decoding(encoding, 'a.txt')(blocks)) decoded += part
    return decoded
  }

  const readable = {
    'UTF-8': [Buffer.from(text), 'utf-8', text],
    'marked UTF-8': [Buffer.from(`\ufeff${text}`), 'utf-8', text],
    'marked UTF-16LE': [utf16(`\ufeff${text}`), 'utf-8', text],
    'marked UTF-16BE': [utf16(`\ufeff${text}`).swap16(), 'utf-8', text],
    'a mark that contradicts the named encoding': [Buffer.from(`\ufeff${text}`), 'windows-1252', text],
    'a mark alone': [utf16('\ufeff'), 'utf-8', ''],
    'text that is shorter than a mark': [Buffer.from('A'), 'utf-8', 'A'],
    'named UTF-16LE': [utf16(text), 'utf-16le', text],
    'named Windows-1252': [latin1('\x93caf\xe9\x94 \x805'), 'windows-1252', '“café” €5'],
    'named GBK': [latin1('Hi \xc4\xe3\xba\xc3'), 'GBK', 'Hi 你好'],
  }
  for (const [kind, [bytes, encoding, expected]] of Object.entries(readable)) {
    test(`${kind} is read`, async () => {
      for (const blocks of cutsOf(bytes)) assert.equal(await decodeAll(blocks, encoding), expected)
    })
  }

  const unreadable = {
    'unnamed Windows-1252': latin1('A caf\xe9 here'),
    'UTF-8 that turns into Windows-1252': Buffer.concat([Buffer.from('café '), latin1('caf\xe9 here')]),
    'UTF-8 that ends inside a character': Buffer.from('café').subarray(0, -1),
    'UTF-16 that ends inside a character': utf16('\ufeffHello').subarray(0, -1),
    'unmarked UTF-16LE': utf16('Hello there'),
    'unmarked UTF-16BE': utf16('Hello there').swap16(),
    'UTF-32, whose mark starts like that of UTF-16': latin1('\xff\xfe\0\0H\0\0\0i\0\0\0'),
    'a binary file': latin1('RIFF\x24\0\0\0WAVE\xff\x80'),
  }
  for (const [kind, bytes] of Object.entries(unreadable)) {
    test(`${kind} is refused`, async () => {
      const message = /^a\.txt is not plain text in utf-8.*binary.*UTF-16 without a mark.*--encoding/
      for (const blocks of cutsOf(bytes))
        await assert.rejects(decodeAll(blocks, 'utf-8'), { code: 'ERR_INVALID_OPTION', message })
    })
  }
})

test('terminal codes are dropped wherever the text is cut', async () => {
  const text = '\x1b[?25lA \x1b[1;31mred\x1b[0m [1] door'
  for (let cut = 0; cut <= text.length; cut++) {
    let plain = ''
    for await (const part of withoutColours([text.slice(0, cut), text.slice(cut)])) plain += part
    assert.equal(plain, 'A red [1] door')
  }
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
