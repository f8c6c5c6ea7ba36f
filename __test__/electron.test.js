'use strict'
// The reader app's page in Chromium, and its speaker in this process with the real engine and the default voice.
// Electron itself is not run: a bridge stands in for the port that main.js and preload.js pass along.

const assert = require('node:assert/strict')
const { EventEmitter } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { pathToFileURL } = require('node:url')

const { Engine } = require('../index')
const { NEEDS_CHROMIUM, launchChromium } = require('./support/chromium')
const { linkedProject, root } = require('./support/install')
const { scratchFolder } = require('./support/programs')

/** Runs in the page before its own script. It also records what is played and marked. */
function preload() {
  const { port1, port2 } = new MessageChannel()
  port1.onmessage = ({ data }) => window.toSpeaker(data).then(() => (window.lastDelivered = data.type))
  window.fromSpeaker = (data) =>
    port1.postMessage({ ...data, samples: new Float32Array(Uint8Array.fromBase64(data.samples).buffer) })
  window.addEventListener('load', () => window.postMessage('speaker', '*', [port2]))

  // The audio clock counts the page's own ticks, so a busy machine cannot step over a word.
  let milliseconds = 0
  const { setInterval } = window
  window.setInterval = (tick, period) =>
    setInterval(() => ((milliseconds += window.context?.state === 'suspended' ? 0 : period), tick()), period)
  Object.defineProperties(AudioContext.prototype, {
    currentTime: {
      get() {
        return (milliseconds - (this.firstRead ??= milliseconds)) / 1000
      },
    },
    outputLatency: { value: 0 },
  })

  Object.assign(window, { played: [], marks: [] })
  const { start } = AudioBufferSourceNode.prototype
  AudioBufferSourceNode.prototype.start = function (when) {
    const peak = this.buffer.getChannelData(0).reduce((most, sample) => Math.max(most, sample), 0)
    window.context = this.context
    window.played.push({ when, duration: this.buffer.duration, peak, now: this.context.currentTime })
    start.call(this, when)
  }
  new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes])
    window.marks.push(...added.filter((node) => node.nodeName === 'MARK').map((node) => node.textContent))
  }).observe(document, { childList: true, subtree: true })
}

describe('the reader app', NEEDS_CHROMIUM, () => {
  const port = Object.assign(new EventEmitter(), { start() {} })
  const requests = []
  const errors = []
  let browser, page

  before(async () => {
    const app = linkedProject()
    fs.cpSync(path.join(root, 'examples', 'electron'), app, {
      recursive: true,
      filter: (file) => !file.endsWith('node_modules'),
    })
    process.parentPort = new EventEmitter()
    require(path.join(app, 'speaker.js'))

    browser = await launchChromium()
    page = await browser.newPage({ viewport: { width: 820, height: 620 } })
    page.setDefaultTimeout(120_000)
    page.on('pageerror', (error) => errors.push(error))
    await page.exposeFunction('toSpeaker', (data) => {
      requests.push(data)
      port.emit('message', { data })
    })
    port.postMessage = (message) => {
      const { samples = new Float32Array(0), ...data } = structuredClone(message)
      const encoded = { ...data, samples: Buffer.from(samples.buffer).toString('base64') }
      page.evaluate((data) => window.fromSpeaker(data), encoded).catch((error) => errors.push(error))
    }
    await page.addInitScript(preload)
    await page.goto(pathToFileURL(path.join(app, 'index.html')).href)
    process.parentPort.emit('message', { ports: [port] })
  })
  after(() => browser?.close())

  const button = (name) => page.getByRole('button', { name })
  async function speak(text) {
    await page.evaluate(() => Object.assign(window, { played: [], marks: [] }))
    await page.getByLabel('Text to read').fill(text)
    await button('Speak').click()
  }
  const finished = () => page.locator('#stop:disabled').waitFor()

  test('plays all of a text, and marks its words in order, as text', async (t) => {
    const text = 'Pay $5 for <u>two</u> pears 🍐 today. Thanks!'
    await speak(text)
    await page.locator('mark').waitFor()
    assert.equal(await page.locator('#reading').textContent(), text)
    await finished()
    const { played, marks } = await page.evaluate(() => ({ played: window.played, marks: window.marks }))

    const engine = await Engine.load()
    t.after(() => engine.dispose())
    const words = (await engine.synthesize(text)).words.map((word) => word.text)
    assert.deepEqual(marks, words)
    assert.ok(played.length > 1 && played.some(({ peak }) => peak > 0.05))
    for (const [index, { when }] of played.slice(1).entries())
      assert.ok(when > played[index].when + played[index].duration - 1e-6, 'chunks overlap')
    assert.match(await page.getByRole('status').textContent(), /🍐/)
  })

  test('stays a few seconds ahead of what is heard, and stops', async () => {
    await speak('There is a great deal more of this to come. '.repeat(200))
    await page.waitForFunction(() => window.marks.length > 3)
    await button('Stop').click()
    await page.waitForFunction(() => window.context.state === 'closed' && window.lastDelivered === 'stop')
    const played = await page.evaluate(() => window.played)
    assert.ok(played.every(({ when, now }) => when - now < 4))
    assert.equal(requests.at(-1).type, 'stop')
    assert.ok(await page.getByLabel('Text to read').isVisible())
  })

  const LONG =
    'One two three four five six seven eight nine ten. '.repeat(6) + 'Pineapple comes near the very end of it.'

  test('pauses and resumes, and takes a new speed at the word that it has reached', async () => {
    await speak(LONG)
    await page.waitForFunction(() => window.marks.length > 2)
    await button('Pause').click()
    await page.waitForFunction(() => window.context.state === 'suspended')
    const word = await page.locator('mark').textContent()
    await page.getByLabel('Speed').selectOption('2')
    await page.waitForFunction(() => window.lastDelivered !== 'speak' && window.context.state === 'suspended')
    const { text, speed } = requests.findLast(({ type }) => type === 'speak')
    assert.ok(text.startsWith(word) && LONG.endsWith(text) && text !== LONG && speed === 2, text)
    await page.evaluate(() => (window.marks = []))
    await button('Resume').click()
    await page.waitForFunction(() => window.marks.length > 1)
    assert.equal(await page.evaluate(() => window.marks[0]), word)
    await button('Stop').click()
  })

  test('goes on from a word that is clicked', async () => {
    await speak(LONG)
    await page.locator('mark').waitFor()
    const { x, y } = await page.locator('#reading').evaluate((reading) => {
      const range = new window.Range()
      range.setStart(reading.lastChild, reading.lastChild.textContent.indexOf('apple'))
      return range.getBoundingClientRect().toJSON()
    })
    await page.mouse.click(x, y + 8)
    await finished()
    const marks = await page.evaluate(() => window.marks)
    assert.equal(marks.slice(-8).join(' '), 'Pineapple comes near the very end of it')
    assert.ok(marks.length < 30)
  })

  test('saves to the file that the user names, or nowhere', async () => {
    const folder = scratchFolder()
    for (const filePath of ['', path.join(folder, 'speech.flac')]) {
      process.parentPort.postMessage = () =>
        setImmediate(() => process.parentPort.emit('message', { data: { filePath }, ports: [] }))
      await page.getByLabel('Text to read').fill('Keep this.')
      await button('Save').click()
      await finished()
      assert.equal(await page.getByRole('status').textContent(), filePath && `Saved to ${filePath}`)
    }
    assert.deepEqual(fs.readdirSync(folder), ['speech.flac'])
    assert.equal(fs.readFileSync(path.join(folder, 'speech.flac'), 'latin1').slice(0, 4), 'fLaC')
  })

  test('speaks with the voice that is picked', async () => {
    await page.getByLabel('Voice').selectOption('John (American)')
    await speak('Hello.')
    await finished()
    assert.equal(requests.findLast(({ type }) => type === 'speak').voice, 'John (American)')
    assert.deepEqual(await page.evaluate(() => window.marks.length), 1)
  })

  test('is ready again after an empty text, and after an error, which it shows', async () => {
    await speak('')
    await finished()
    await page.getByLabel('Voice').evaluate((picker) => picker.add(new Option('nobody', 'nobody', true, true)))
    await speak('Hello.')
    await page.getByText('There is no voice nobody').waitFor()
    await finished()
    assert.deepEqual(errors, [])
  })
})
