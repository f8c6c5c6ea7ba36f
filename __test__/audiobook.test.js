'use strict'
// `say -o book.m4b`, on a miniature of the default model. ffprobe reads the result.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, describe, test } = require('node:test')
const { readEpub } = require('../lib/books')
const { decode, hasFfmpeg, probe } = require('../quality/ffmpeg')
const { load, miniature, scratch } = require('./support/engines')
const { epub, page } = require('./support/epub')
const { CLI, start, succeed } = require('./support/programs')
const { assertAgrees } = require('./support/samples')

const NEEDS_FFMPEG = { skip: !hasFfmpeg() && 'needs ffmpeg' }
const PAGES = {
  'cover.xhtml': '<img src="cover.png" alt=""/>',
  'one é.xhtml': '<h1>The Start</h1><p>It began.</p><div><h2><a id="två"/>The Middle</h2><p>It went\non.</p></div>',
  'aside.xhtml': '<p>A footnote.</p>',
  'more.xhtml': '<p>And on.</p>',
  'end.xhtml': '<h1>The End</h1><p>It stopped.</p>',
}
const CONTENTS = [
  ['Cover', 'cover.xhtml'],
  ['One &amp; &lt;b&gt;', 'one%20%C3%A9.xhtml', [['Two\n  二', 'one%20%C3%A9.xhtml#tv%C3%A5']]],
  ['Three', 'end.xhtml#absent'],
]
const TITLES = ['One & <b>', 'Two 二', 'Three']
const SPOKEN = [
  '<h1>The Start</h1><p>It began.</p>',
  '<h2>The Middle</h2><p>It went on.</p><p>And on.</p>',
  PAGES['end.xhtml'],
]
const BOOK = { pages: PAGES, contents: CONTENTS }

let SAY
before(async () => (SAY = [CLI, 'say', '-m', (await miniature()).gguf, '--device=cpu', '--threads=1', '--seed=1']))

function folderWith(name, content) {
  const cwd = fs.mkdtempSync(path.join(scratch, 'book-'))
  fs.writeFileSync(path.join(cwd, name), content)
  return cwd
}
const say = async (cwd, ...words) =>
  JSON.parse((await succeed(process.execPath, [...SAY, '--json', ...words], { cwd })).stdout)
const read = (bytes) => readEpub(path.join(folderWith('book.epub', bytes), 'book.epub'), 'utf-8')
const titlesOf = ({ chapters }) => chapters.map((chapter) => chapter.tags?.title ?? chapter.title)

test(
  'an EPUB gives its chapters at the right times, its title, author, cover and subtitles',
  NEEDS_FFMPEG,
  async (t) => {
    const image = ['-v', 'error', '-f', 'lavfi', '-i', 'color=s=8x8', '-frames', '1', '-f', 'apng', '-']
    const cwd = folderWith('book.epub', epub({ ...BOOK, cover: (await succeed('ffmpeg', image)).bytes }))
    const result = await say(cwd, '--file=book.epub', '--output=book.m4b', '--subtitles=book.vtt')
    assert.deepEqual(fs.readdirSync(cwd), ['book.epub', 'book.m4b', 'book.vtt'])
    assert.match(result.warnings.join(), /left out .*aside/)
    const found = probe(path.join(cwd, 'book.m4b'))
    const { title, artist, major_brand: brand } = found.format.tags
    assert.deepEqual([title, artist, brand, titlesOf(found)], ['Sea & Stone 海', 'Anonymous', 'M4B ', TITLES])
    assert.ok(found.streams.some(({ disposition }) => disposition.attached_pic))

    const engine = await load(t)
    const { sampleRate } = engine.info
    const { samples, complaints } = decode(fs.readFileSync(path.join(cwd, 'book.m4b')), { to: sampleRate })
    // It says this of any file with a cover, its own too.
    assert.equal(complaints.replace(/.*timescale not set\n/, ''), '')
    assert.ok(Math.abs(samples.length / sampleRate - result.duration) < 0.001)
    const subtitles = fs.readFileSync(path.join(cwd, 'book.vtt'), 'utf8')
    for (const [index, chapter] of found.chapters.entries()) {
      const [start, end] = [chapter.start_time, chapter.end_time].map(Number)
      const audio = await engine.synthesize(SPOKEN[index], { seed: 1 })
      assert.ok(end - start - audio.duration > 1.4 && end - start - audio.duration < 1.7, `${start} to ${end}`)
      // The miniature speaks noise, which a shift of one sample would not match at all.
      const first = Math.round((start * sampleRate) / 1024) * 1024
      assert.ok(Math.abs(first / sampleRate - start) < 0.001 && Math.abs(result.chapters[index].start - start) < 0.001)
      assertAgrees(samples.subarray(first, first + audio.samples.length), audio.samples, 6, TITLES[index])
      const [, seconds] = RegExp(`00:00:(\\S+) --> .*\\n${audio.captions[0].text}`).exec(subtitles)
      assert.ok(Math.abs(seconds - start - audio.words[0].start) < 0.002)
    }
  },
)

test('an EPUB can be spoken to any other format, under any name, and previewed', async (t) => {
  const cwd = folderWith('book.bin', epub(BOOK))
  await say(cwd, '--file=book.bin', '--output=book.wav')
  const expected = await (await load(t)).synthesize(SPOKEN.join(''), { seed: 1 })
  assert.ok(expected.toWav().equals(fs.readFileSync(path.join(cwd, 'book.wav'))))
  const { stdout } = await succeed(process.execPath, [CLI, 'preview', '--file=book.bin', ...SAY.slice(2)], { cwd })
  assert.match(stdout, /Spoken +It stopped\./)
})

describe('the chapters of an EPUB come from', () => {
  test('the older kind of table too', async () => {
    assert.deepEqual(titlesOf(await read(epub({ ...BOOK, version: 2 }))), TITLES)
  })

  test('its headings if it has no table, and else its files', async () => {
    assert.deepEqual(titlesOf(await read(epub({ pages: PAGES }))), ['The Start', 'The End'])
    assert.deepEqual(titlesOf(await read(epub({ pages: { a: '<p>One.</p>', b: '<p>Two.</p>' } }))), [null, null])
  })

  test('pages in UTF-16, in a book whose fonts are scrambled', async () => {
    const scrambled = '<encryption><EncryptionMethod Algorithm="http://www.idpf.org/2008/embedding"/></encryption>'
    const pages = { a: Buffer.from(`\ufeff${page('<h1>Café</h1><p>Open.</p>')}`, 'utf16le') }
    assert.deepEqual(titlesOf(await read(epub({ pages, files: { 'META-INF/encryption.xml': scrambled } }))), ['Café'])
  })
})

describe('an EPUB is refused, with the reason, if it is', () => {
  const whole = epub(BOOK)
  const changed = (bytes, change) => (change((bytes = Buffer.from(bytes))), bytes)
  const lastEntry = (bytes) => bytes.lastIndexOf('PK\x01\x02')
  const huge = () => epub({ pages: { a: Buffer.alloc(40 << 20, ' ') } })
  const drm =
    '<encryption xmlns:e="x"><e:EncryptionMethod Algorithm="http://www.w3.org/2001/04/xmlenc#aes128-cbc"/></encryption>'
  const faults = {
    empty: [() => '', 'ERR_IO', /damaged/],
    'cut short': [() => whole.subarray(0, -200), 'ERR_IO', /damaged/],
    'changed inside': [
      () => changed(whole, (bytes) => (bytes[bytes.indexOf('end.xhtml') + 60] ^= 1)),
      'ERR_IO',
      /damaged/,
    ],
    'without a page': [
      () => epub({ ...BOOK, files: { 'OEBPS/end.xhtml': undefined } }),
      'ERR_IO',
      /damaged.*end\.xhtml/,
    ],
    'some other archive': [
      () => epub({ ...BOOK, files: { 'META-INF/container.xml': undefined } }),
      'ERR_IO',
      /damaged/,
    ],
    'nested without end': [
      () =>
        epub({ ...BOOK, contents: '<ol><li><a href="end.xhtml">x</a>'.repeat(100_000) + '</li></ol>'.repeat(100_000) }),
      'ERR_IO',
      /damaged.*nested/,
    ],
    'under DRM': [() => epub({ ...BOOK, files: { 'META-INF/encryption.xml': drm } }), 'ERR_IO', /is encrypted/],
    'under a password': [() => changed(whole, (bytes) => (bytes[lastEntry(bytes) + 8] |= 1)), 'ERR_IO', /is encrypted/],
    'in another encoding': [
      () => epub({ pages: { a: Buffer.from('caf\xe9', 'latin1') } }),
      'ERR_IO',
      /not text.*--encoding/,
    ],
    'too large': [huge, 'ERR_LIMIT', /too large/],
    'larger than it says': [
      () => changed(huge(), (bytes) => bytes.writeUint32LE(9, lastEntry(bytes) + 24)),
      /ERR_(LIMIT|IO)/,
      /too large|damaged/,
    ],
  }
  for (const [fault, [make, code, message]] of Object.entries(faults))
    test(fault, () => assert.rejects(read(make()), { code, message }))
})

describe('chapters come from the headings of', NEEDS_FFMPEG, () => {
  const documents = {
    'book.md':
      '\ufeff---\r\ntitle: "Sea"\r\nauthor: Anonymous\r\n---\r\n# One\r\nText.\r\n## Deeper\r\nText.\r\n\r\nTwo\r\n===\r\nText.\r\n',
    'book.html': `<html><head><title>Sea</title><meta name="author" content="Anonymous"></head><body>
      <h1>Sea</h1><H2 class=a>One</H2><p>Text.<!-- <h2>No</h2> --><h2><i>Two</i></h2><p>Text.`,
  }
  for (const [name, text] of Object.entries(documents)) {
    test(name, async () => {
      const cwd = folderWith(name, text)
      await say(cwd, `--file=${name}`, '--output=book.m4b')
      const found = probe(path.join(cwd, 'book.m4b'))
      const { title, artist } = found.format.tags
      assert.deepEqual([title, artist, titlesOf(found)], ['Sea', 'Anonymous', ['One', 'Two']])
    })
  }

  test('a text with more of them than the short list in an MP4 file holds', async () => {
    const titles = Array.from({ length: 260 }, (_, index) => `${index % 2 ? 'a' : 'é'.repeat(130)}`)
    const cwd = folderWith('book.md', titles.map((title) => `# ${title}\n\nHi.\n\n`).join(''))
    await say(cwd, '--file=book.md', '--output=book.m4b', '--no-pauses', '--title=Mine', '--author=Anonymous')
    const found = probe(path.join(cwd, 'book.m4b'))
    assert.deepEqual([found.format.tags.title, found.chapters.length, titlesOf(found).at(-1)], ['Mine', 260, 'a'])
  })
})

describe('a stopped run', { skip: process.platform === 'win32' && 'needs signals' }, () => {
  const text = `# One\n\nShort.\n\n# Two\n\nAlso short.\n\n# Three\n\n${'This one goes on and on. '.repeat(150)}`
  const words = ['--file=book.md', '--output=book.m4b']

  async function stopInLastChapter(signal) {
    const cwd = folderWith('book.md', text)
    const { child, ended } = start(process.execPath, [...SAY, ...words], { cwd })
    child.stderr.on('data', (line) => line.includes('2/3 Two') && child.kill(signal))
    const result = await ended
    assert.deepEqual([result.signal, fs.readdirSync(cwd)], [signal, ['book.m4b.parts', 'book.md']])
    return { cwd, stderr: result.stderr }
  }

  test('goes on from its last whole chapter, to the same file', async () => {
    const [{ cwd }, unbroken] = [await stopInLastChapter('SIGKILL'), folderWith('book.md', text)]
    assert.deepEqual([(await say(cwd, ...words)).resumed, (await say(unbroken, ...words)).resumed], [2, 0])
    assert.ok(fs.readFileSync(path.join(cwd, 'book.m4b')).equals(fs.readFileSync(path.join(unbroken, 'book.m4b'))))
    assert.deepEqual(fs.readdirSync(cwd), ['book.m4b', 'book.md'])
  })

  test('speaks again what has changed, and deletes only its own files', async () => {
    const { cwd, stderr } = await stopInLastChapter('SIGINT')
    assert.match(stderr, /same command goes on/)
    const copy = folderWith('book.md', '')
    fs.cpSync(cwd, copy, { recursive: true })
    for (const folder of [cwd, copy])
      fs.writeFileSync(path.join(folder, 'book.md'), text.slice(0, text.indexOf('Also')))
    fs.writeFileSync(path.join(cwd, 'book.m4b.parts', 'mine.txt'), '')
    assert.deepEqual([(await say(cwd, ...words)).resumed, (await say(copy, ...words, '--speed=2')).resumed], [1, 0])
    assert.deepEqual(fs.readdirSync(path.join(cwd, 'book.m4b.parts')), ['mine.txt'])
  })
})
