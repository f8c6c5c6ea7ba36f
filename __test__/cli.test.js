'use strict'
// The command line as a user runs it, on a miniature of the default model.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')

const { Engine } = require('../index')
const commands = require('../lib/cli/commands')
const { modelNames } = require('../lib/tools')
const { writeSynthetic } = require('../tools/synthetic/index')
const { serveHub } = require('./support/hub')
const { scratchFolder, start, succeed } = require('./support/programs')

const PROGRAM = path.join(__dirname, '..', 'bin', 'breeze-tts.js')
const HEADER_BYTES = 44
const TEXT = 'It’s a “café” – only €5. See you soon'
/** Windows and Wine word it differently. */
const NO_SUCH_FOLDER = process.platform === 'win32' ? '.*\\(os error 3\\)' : 'No such file'
const NEEDS_SIGNALS = {
  skip: process.platform === 'win32' && 'Windows and Wine have no signals: Ctrl-C has its own test',
}
const NEEDS_PIPES = { skip: process.platform === 'win32' && 'Windows and Wine have no mkfifo' }

const scratch = scratchFolder()
const model = path.join(scratch, 'checkpoint')
const env = { BREEZE_CACHE_DIR: path.join(scratch, 'cache') }
const SAY = ['say', '--model', model, '--device', 'cpu', '--threads', '1', '--seed', '1']

const newFolder = () => fs.mkdtempSync(path.join(scratch, 'run-'))
const begin = (words, options) => start(process.execPath, [PROGRAM, ...words], { env, cwd: newFolder(), ...options })
const run = (words, options) => succeed(process.execPath, [PROGRAM, ...words], { env, cwd: newFolder(), ...options })
const json = async (words, options) => JSON.parse((await run([...words, '--json'], options)).stdout)

let engine
const wavOf = async (text, options) => (await engine.synthesize(text, { seed: 1, ...options })).toWav()
const pcmOf = async (text) => (await wavOf(text)).subarray(HEADER_BYTES)

before(async () => {
  await writeSynthetic(modelNames()[0], model, { miniature: true })
  engine = await Engine.load({ model, device: 'cpu', threads: 1, cacheDir: env.BREEZE_CACHE_DIR })
})
after(() => engine.dispose())

describe('say', () => {
  test('writes the WAV file that the API gives for the same options', async () => {
    const cwd = newFolder()
    const voice = engine.info.voices[1]
    const flags = ['-v', voice, '--speed', '1.5', '--sample-rate', '16000', '--pronounce', 'Bo=beau', '--no-normalize']
    const result = await json([...SAY, 'Ask', 'Bo.', ...flags], { cwd })
    const options = { voice, speed: 1.5, sampleRate: 16000, pronunciations: { Bo: 'beau' }, normalize: false }
    const expected = await wavOf('Ask Bo.', options)
    assert.deepEqual(fs.readdirSync(cwd), ['speech.wav'])
    assert.ok(expected.equals(fs.readFileSync(path.join(cwd, 'speech.wav'))))
    assert.equal(result.duration, (expected.length - HEADER_BYTES) / 2 / 16000)
  })

  test('writes the format that the extension or --format names', async () => {
    const cwd = newFolder()
    const audio = await engine.synthesize(TEXT, { seed: 1 })
    await run([...SAY, TEXT, '-o', 'a.mp3', '--bitrate', '48000'], { cwd })
    assert.ok((await audio.encode('mp3', { bitrate: 48000 })).equals(fs.readFileSync(path.join(cwd, 'a.mp3'))))
    assert.ok((await audio.encode('mulaw')).equals((await run([...SAY, TEXT, '-o', '-', '--format', 'mulaw'])).bytes))
  })

  test('makes an audiobook of standard input', async () => {
    const cwd = newFolder()
    const { chapters } = await json([...SAY, '-o', 'a.m4b'], { cwd, input: '# One\n\nHi.\n\n# Two\n\nBye.' })
    assert.deepEqual([chapters.map(({ title }) => title), fs.readdirSync(cwd)], [['One', 'Two'], ['a.m4b']])
    assert.match(fs.readFileSync(path.join(cwd, 'a.m4b'), 'latin1'), /^.{4}ftypM4B .*One.*Two/s)
  })

  test('speaks standard input before it has ended, as raw PCM', async () => {
    const { child, ended } = begin([...SAY, '--raw'])
    child.stdin.write('This comes first. And')
    await once(child.stdout, 'data')
    child.stdin.end(' this later')
    assert.ok((await pcmOf('This comes first. And this later')).equals((await ended).bytes))
  })

  test('streams a WAV file of unknown length, with the timings apart', async () => {
    const { bytes, stderr } = await run([...SAY, TEXT, '-o', '-', '--timings'])
    assert.equal(bytes.toString('latin1', 0, 4), 'RIFF')
    assert.equal(bytes.readUint32LE(40), 0xffffffff)
    assert.ok((await pcmOf(TEXT)).equals(bytes.subarray(HEADER_BYTES)))
    assert.match(stderr, /firstAudio +[\d.]+ ms.*times real time on CPU/s)
  })

  const utf16 = Buffer.from(`\ufeff${TEXT}`, 'utf16le')
  const files = {
    'UTF-8 with a byte-order mark and CRLF': Buffer.from(`\ufeff${TEXT.replace('you ', 'you\r\n')}\r\n`),
    'UTF-16': utf16,
    'big-endian UTF-16': Buffer.from(utf16).swap16(),
  }
  for (const [kind, bytes] of Object.entries(files)) {
    test(`reads a file in ${kind}`, async () => {
      const file = path.join(newFolder(), 'text.txt')
      fs.writeFileSync(file, bytes)
      assert.ok((await pcmOf(TEXT)).equals((await run([...SAY, '--file', file, '--raw'])).bytes))
    })
  }

  const unmarked = {
    'windows-1252': Buffer.from('It\x92s a \x93caf\xe9\x94 \x96 only \x805. See you soon', 'latin1'),
    'utf-16le': Buffer.from(TEXT, 'utf16le'),
  }
  for (const [encoding, bytes] of Object.entries(unmarked)) {
    test(`reads a file in ${encoding} only when --encoding names it`, async () => {
      const cwd = newFolder()
      fs.writeFileSync(path.join(cwd, 'text.txt'), bytes)
      const { status, stderr } = await begin([...SAY, '--file', 'text.txt'], { cwd }).ended
      assert.match(stderr, /^breeze-tts: text\.txt is not plain text in utf-8.*--encoding/)
      assert.deepEqual([status, fs.readdirSync(cwd)], [2, ['text.txt']])
      const named = await run([...SAY, '--file', 'text.txt', '--encoding', encoding, '--raw'], { cwd })
      assert.ok((await pcmOf(TEXT)).equals(named.bytes))
    })
  }

  test('names what it could not say', async () => {
    const { stdout, stderr } = await run([...SAY, '--json', '--encoding', 'gbk'], {
      input: Buffer.from('Hi \xc4\xe3\xba\xc3', 'latin1'),
    })
    assert.match(stderr, /^Warning: .*你/m)
    assert.match(JSON.parse(stdout).warnings.join(), /你/)
  })

  test('gives empty input an empty file and a warning', async () => {
    const cwd = newFolder()
    assert.match((await run(SAY, { cwd })).stderr, /nothing to say/)
    assert.equal(fs.statSync(path.join(cwd, 'speech.wav')).size, HEADER_BYTES)
  })

  test("times subtitles by the engine's words", async () => {
    const cwd = newFolder()
    const text = 'Tom & Jo 😀 say <b>hi</b>.\n\n"Good   bye."'
    await run([...SAY, text, '--subtitles', 'speech.vtt'], { cwd })
    const { words } = await engine.synthesize(text, { seed: 1 })
    const cues = [
      ...fs.readFileSync(path.join(cwd, 'speech.vtt'), 'utf8').matchAll(/00:00:(\S+) --> 00:00:(\S+)\n(.*)/g),
    ]
    assert.deepEqual(
      cues.map((cue) => cue[3]),
      ['Tom &amp; Jo 😀 say hi.', '"Good bye."'],
    )
    assert.ok(Math.abs(cues[1][1] - words.at(-2).start) < 0.001)
    assert.ok(Math.abs(cues[1][2] - words.at(-1).end) < 0.001)
  })

  test('stops quietly when its reader leaves', async () => {
    const { child, ended } = begin([...SAY, '--raw', 'More and more. '.repeat(500)])
    await once(child.stdout, 'data')
    child.stdout.destroy()
    const { status, stderr } = await ended
    assert.deepEqual({ status, stderr }, { status: 141, stderr: '' })
  })

  /** On Linux they have no names, and show only among the process's open files. */
  function draftsOf({ pid }, folder) {
    if (process.platform !== 'linux') return fs.readdirSync(folder).filter((name) => name.endsWith('.partial'))
    const open = fs.readdirSync(`/proc/${pid}/fd`).map((descriptor) => fs.readlinkSync(`/proc/${pid}/fd/${descriptor}`))
    return open.filter((file) => file.startsWith(`${folder}/`))
  }

  for (const signal of ['SIGINT', 'SIGTERM']) {
    test(`leaves the folder as it was after ${signal}`, NEEDS_SIGNALS, async () => {
      const cwd = newFolder()
      fs.writeFileSync(path.join(cwd, 'speech.wav'), 'from before')
      const { child, ended } = begin([...SAY, '--subtitles', 'speech.srt'], { cwd })
      // The second sentence's warning shows that the first has been written.
      child.stdin.write('Hello there. Smile 😀 now. And')
      await once(child.stderr, 'data')
      assert.equal(draftsOf(child, cwd).length, 2)
      child.kill(signal)
      assert.equal((await ended).signal, signal)
      assert.deepEqual(fs.readdirSync(cwd), ['speech.wav'])
      assert.equal(fs.readFileSync(path.join(cwd, 'speech.wav'), 'utf8'), 'from before')
    })
  }

  test('writes through a link and into a named pipe, and replaces neither', NEEDS_PIPES, async () => {
    const cwd = newFolder()
    const [target, link, pipe] = ['target.wav', 'link.wav', 'pipe.srt'].map((name) => path.join(cwd, name))
    fs.writeFileSync(target, '')
    fs.symlinkSync(target, link)
    await succeed('mkfifo', [pipe])
    const [cues] = await Promise.all([
      fs.promises.readFile(pipe, 'utf8'),
      run([...SAY, 'Hello.', '-o', link, '--subtitles', pipe]),
    ])
    assert.match(cues, /^1\n.* --> .*\nHello\.\n\n$/)
    assert.ok((await wavOf('Hello.')).equals(fs.readFileSync(target)))
    assert.ok(fs.lstatSync(link).isSymbolicLink() && fs.lstatSync(pipe).isFIFO())
  })
})

describe('preview', () => {
  const PREVIEW = ['preview', '--model', model, '--device', 'cpu']

  test('gives as JSON what the API gives, from arguments, a file or standard input', async () => {
    const file = path.join(newFolder(), 'text.txt')
    fs.writeFileSync(file, `\ufeff${TEXT}`, 'utf16le')
    const expected = await engine.preview(TEXT, { pronunciations: { soon: 'later' } })
    const command = [...PREVIEW, '--pronounce', 'soon=later']
    assert.deepEqual(await json([...command, TEXT]), expected)
    assert.deepEqual(await json([...command, '--file', file]), expected)
    assert.deepEqual(await json(command, { input: TEXT }), expected)
  })

  test('shows each piece and its words, and no control code of the text', async () => {
    const { stdout } = await run([...PREVIEW, '--words', 'Pay \x1b[2J $5.<break time="2s"/>\nSmile 😀'])
    assert.match(stdout, /^Text +Pay .*\nSpoken +Pay .*five dollars\.\nPhonemes +\S.*\nPause +2 s\n/)
    assert.match(stdout, /^ +\$5 +five dollars +\S/m)
    assert.match(stdout, /^Warning +.*😀/m)
    assert.doesNotMatch(stdout, /(?!\n)\p{Cc}/u)
  })
})

describe('a mistake gets one line, and leaves no file', () => {
  const mistakes = [
    [['speak'], 2, /no command 'speak'.*say, preview, voices/],
    [['say', '--loud'], 2, /--loud/],
    [['say', 'Hi', '--speed', 'fast'], 2, /--speed takes a number, not 'fast'/],
    [[...SAY, 'Hi', '--speed', '99'], 2, /speed must be a number from 0.1 to 10/],
    [[...SAY, 'Hi', '--top-k', '5'], 2, /does not take --top-k\. It takes: .*--speed/],
    [[...SAY, 'Hi', '--voice', 'no\x1b[2Jbody'], 2, /no\\x1b\[2Jbody/],
    [['say', 'Hi', '--fast-math', 'yes'], 2, /--fast-math takes on or off, not 'yes'/],
    [['say', 'Hi', '--pronounce', 'Bo'], 2, /--pronounce takes NAME=VALUE, not 'Bo'/],
    [['say', 'Hi', '--reference-text', 'Hi'], 2, /--reference-text needs --reference$/m],
    [['say', 'Hi', '--reference', 'a.wav', '-o', 'a.wav'], 2, /a\.wav is given for two purposes/],
    [['say', 'Hi', '--file', 'a.txt'], 2, /not both/],
    [['say', '--file', 'a.txt', '-o', './a.txt'], 2, /would be overwritten/],
    [['say', 'Hi', '--subtitles', 'a.doc'], 2, /\.srt or \.vtt/],
    [['say', 'Hi', '-o', 'a.webm'], 2, /Cannot write \.webm files/],
    [['say', 'Hi', '--bitrate', '64000'], 2, /wav has no bitrate/],
    [['say', 'Hi', '--title', 'Mine'], 2, /for an audiobook/],
    [['say', '<!-- no -->', '-o', 'a.m4b'], 2, /nothing to say/],
    [[...SAY, 'Hi', '-o', 'a.m4b', '--speed', '99'], 2, /speed must be/],
    [['say', 'Hi', '-o', 'absent/a.m4b'], 1, /Cannot write absent\/a\.m4b/],
    [[...SAY, '--file', path.join(__dirname, 'fixtures', 'audio', 'tone.flac')], 2, /not plain text/],
    [['say', '--encoding', 'runes'], 2, /no encoding 'runes'/],
    [['say', '--file', 'absent.txt'], 1, /Cannot read absent\.txt: no such file/],
    [[...SAY, '--file', '.'], 1, /Cannot read \./],
    [['say', 'Hi', '-o', 'absent/a.wav'], 1, RegExp(`Cannot write absent/a\\.wav: ${NO_SUCH_FOLDER}`)],
    [['say', 'Hi', '-m', './absent.gguf'], 1, /absent\.gguf/],
    [['preview', 'Hi', '-m', model, '--steps', '5'], 2, /does not take --steps/],
    [['convert', 'folder'], 2, /needs --output/],
    [['quantize', 'a.gguf'], 2, /Missing OUTPUT TYPE/],
    [['devices', 'all'], 2, /Unexpected argument 'all'/],
    [['inspect', './absent.gguf', '--json'], 1, /^\{"error":\{"code":"ERR_MODEL_NOT_FOUND","message":/],
  ]
  for (const [words, expectedStatus, message] of mistakes) {
    test(message.source, async () => {
      const cwd = newFolder()
      const { status, stdout, stderr } = await begin(words, { cwd }).ended
      assert.match(stderr, message)
      assert.deepEqual([status, stdout, stderr.split('\n').length, fs.readdirSync(cwd)], [expectedStatus, '', 2, []])
    })
  }
})

describe('models', () => {
  test('are converted, quantized and inspected', async () => {
    const cwd = newFolder()
    await run(['convert', model, '-o', 'full.gguf', '--dtype', 'f32'], { cwd })
    const small = await json(['quantize', 'full.gguf', 'small.gguf', 'f16'], { cwd })
    assert.ok(small.bytes < fs.statSync(path.join(cwd, 'full.gguf')).size)
    assert.match((await run(['inspect', 'small.gguf'], { cwd })).stdout, /^Stage +Tensors.*^encoder .*f16 \d/ms)
    assert.equal((await run(['voices', 'small.gguf'], { cwd })).stdout, `${engine.info.voices.join('\n')}\n`)
  })

  const downloads = {
    pull: ['pull', 'some/voice'],
    say: ['say', 'Hi', '-m', 'some/voice', '--threads', '1'],
    convert: ['convert', 'some/voice', '-o', 'voice.gguf'],
  }
  for (const [name, words] of Object.entries(downloads)) {
    test(`show progress and their licence when ${name} downloads them, and not again`, async (t) => {
      const hub = await serveHub(model)
      t.after(hub.close)
      const options = { env: { ...hub.env, BREEZE_CACHE_DIR: newFolder() } }
      const first = await run(words, options)
      assert.match(first.stderr, /^Downloading 100% [\d.]+ MB of [\d.]+ MB +\S+$/m)
      assert.ok(first.stderr.includes(engine.info.license))
      assert.doesNotMatch(first.stderr, /(?!\n)\p{Cc}/u)
      const { requests } = hub
      assert.doesNotMatch((await run(words, options)).stderr, /Downloading|Licence/)
      assert.equal(hub.requests, requests)
    })
  }
})

test('the help and the manual name every command', async () => {
  const manual = fs.readFileSync(path.join(__dirname, '..', 'docs', 'cli.md'), 'utf8')
  const overview = (await run([])).stdout
  for (const name of Object.keys(commands)) {
    assert.match(overview, new RegExp(`^  ${name} `, 'm'))
    assert.ok(manual.includes(`\`${name}`), `docs/cli.md lacks ${name}`)
    assert.match((await run([name, '--help'])).stdout, new RegExp(`^Usage: breeze-tts ${name} .*--json`, 'ms'))
  }
})

test('convert-voice writes what the API gives, and never over its recording', async () => {
  const [folder, turbo] = [newFolder(), path.join(scratch, 'turbo')]
  const [recording, output] = ['said.wav', 'again.wav'].map((name) => path.join(folder, name))
  await writeSynthetic('chatterbox-turbo', turbo, { miniature: true })
  fs.writeFileSync(recording, await wavOf('Hello there, how are you?'))
  const words = ['convert-voice', recording, '--model', turbo, '--device', 'cpu', '--threads', '1', '--seed', '1']
  assert.equal((await json([...words, '-o', output])).output, output)
  const converter = await Engine.load({ model: turbo, device: 'cpu', threads: 1, cacheDir: env.BREEZE_CACHE_DIR })
  const expected = await converter.convertVoice({ audio: recording }, { seed: 1 }).finally(() => converter.dispose())
  assert.ok(fs.readFileSync(output).equals(expected.toWav()))
  const { status, stderr } = await begin([...words, '-o', recording]).ended
  assert.ok(status === 2 && stderr.includes('would be overwritten'), stderr)
})
