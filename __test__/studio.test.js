'use strict'
// The studio page in Chromium, against the real server. With BREEZE_SCREENSHOTS naming a folder, it saves pictures there.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { Audio } = require('../index')
const { CLIP } = require('./support/chatterbox')
const { NEEDS_CHROMIUM, launchChromium } = require('./support/chromium')
const { ENDLESS_TEXT, load, miniature } = require('./support/engines')
const { scratchFolder } = require('./support/programs')
const { startServer, until } = require('./support/server')

/** Runs in the page before its own script. Its audio clock stands still until the test moves it. */
function record() {
  Object.assign(window, { played: [], now: 0 })
  Object.defineProperties(AudioContext.prototype, {
    currentTime: { get: () => window.now },
    outputLatency: { value: 0 },
  })
  const { start } = AudioBufferSourceNode.prototype
  AudioBufferSourceNode.prototype.start = function (when) {
    window.context = this.context
    window.played.push({ when, duration: this.buffer.duration })
    start.call(this, when)
  }
}

describe('the studio', NEEDS_CHROMIUM, () => {
  let browser
  before(async () => (browser = await launchChromium()))
  after(() => browser.close())

  async function open(t, options, view = {}) {
    const page = await browser.newPage({ viewport: { width: 1100, height: 760 }, ...view })
    const [faults, bodies] = [[], []]
    t.after(() => page.close())
    const server = await startServer(t, options)
    t.after(() => assert.deepEqual(faults, []))
    page.on('pageerror', (error) => faults.push(error))
    page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()))
    page.on('request', (request) => {
      if (!request.url().replace('blob:', '').startsWith(server.url)) faults.push(request.url())
      if (request.url().endsWith('/speech')) bodies.push(request.postDataJSON())
    })
    await page.addInitScript(record)
    await page.goto(server.url)
    const folder = process.env.BREEZE_SCREENSHOTS
    const picture = (name) => folder && page.screenshot({ path: path.join(folder, `${name}.png`), fullPage: true })
    const press = (name) => page.getByRole('button', { name, exact: true }).press('Enter')
    const saved = async (name) => {
      const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name }).click()])
      return fs.readFileSync(await download.path())
    }
    return { page, server, bodies, picture, press, saved }
  }

  test('speaks by keyboard, marks each word at its time, and saves what was heard', async (t) => {
    const { page, picture, press, saved } = await open(t, { models: ['piper'] })
    const text = 'Dr. Lee paid $5 for <img src=x onerror=alert(1)> tea.\n\nIt was cold & 3 < 4.'
    await page.getByText('More settings').press('Enter')
    await page.getByLabel('Seed').fill('7')
    await page.getByLabel('Speed').press('ArrowRight')
    await page.getByLabel('Text', { exact: true }).fill(text)
    await page.keyboard.press('Control+Enter')
    const audio = await (await load(t, { model: 'piper' })).synthesize(text, { seed: 7, speed: 1.05 })
    assert.deepEqual(await saved('Download audio'), audio.toWav())
    assert.equal((await saved('Subtitles')).toString(), audio.toSubtitles())

    const played = await page.evaluate(() => window.played)
    const gaps = played.slice(1).map(({ when }, index) => Math.abs(when - played[index].when - played[index].duration))
    assert.ok(played.length > 2 && Math.max(...gaps) < 1e-6)
    for (const { text: word, start, end } of audio.words) {
      await page.evaluate((now) => (window.now = now), played[0].when + (start + end) / 2)
      await until(async () => (await page.locator('mark').allTextContents()).join() === word)
    }
    await press('Preview')
    await page.getByText('Doctor Lee paid five dollars').waitFor()
    await picture('speaking')
    assert.equal(await page.locator('main img').count(), 0)
    await page.evaluate(() => (window.now = 1000))
    await page.locator('mark').waitFor({ state: 'detached' })
  })

  test('plays before the speech is whole, and Escape stops both', async (t) => {
    const { page, server } = await open(t, { models: ['piper'] })
    await page.getByLabel('Text', { exact: true }).fill(ENDLESS_TEXT.slice(0, 15_000))
    await page.keyboard.press('Control+Enter')
    await until(() => page.evaluate(() => window.played.length > 0))
    await page.keyboard.press('Escape')
    await until(async () => server.log.length > 0 && (await page.evaluate(() => window.context.state)) === 'closed')
    assert.deepEqual([server.log[0].outcome, await page.locator('#status').textContent()], ['cancelled', 'Stopped.'])
  })

  test("asks for the key, shows the server's errors, and fits a narrow screen", async (t) => {
    const view = { viewport: { width: 340, height: 700 }, colorScheme: 'dark' }
    const { page, picture, press } = await open(t, { apiKey: 'secret', maxCharacters: 10 }, view)
    for (const key of ['wrong', 'secret']) {
      await page.getByLabel('API key').fill(key)
      await page.keyboard.press('Enter')
      await page.getByText(key === 'wrong' ? "Send the server's API key" : 'Licence').waitFor()
    }
    await press('Speak')
    await page.getByText('over the limit of 10 characters').waitFor()
    await picture('narrow')
    await page.getByText('More settings').click()
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340)
  })

  test("has each model's own controls, and designs, clones, converts and removes voices", async (t) => {
    const names = ['piper', 'breeze', 'chatterbox']
    const models = await Promise.all(names.map(async (name) => `${name}=${(await miniature(name)).gguf}`))
    const voices = scratchFolder()
    const { page, bodies, picture, press, saved } = await open(t, { models, voices, watermark: false })
    const shown = () =>
      Promise.all(
        ['Describe the voice', 'Exaggeration', 'Recording to convert'].map((name) => page.getByLabel(name).isVisible()),
      )
    await page.getByText('More settings').click()
    assert.deepEqual(await shown(), [false, false, false])

    await page.locator('#model').selectOption('breeze')
    assert.deepEqual(await shown(), [true, false, true])
    await page.getByLabel('Describe the voice').fill('Calm.')
    await page.getByLabel('Max frames').fill('20')
    await page.getByLabel('Seed').fill('1')
    await page.getByLabel('Text', { exact: true }).fill('Hello there.')
    await press('Speak')
    await page.getByLabel('Name').fill('Designed')
    await page.getByRole('button', { name: 'Keep the voice just heard' }).click()
    await page.getByText('Designed is now the chosen voice').waitFor()
    assert.deepEqual([bodies[0].instructions, bodies[0].max_frames, 'top_k' in bodies[0]], ['Calm.', 20, false])
    await page.evaluate(() => (window.now = 0.1))
    await page.locator('mark', { hasText: 'Hello there.' }).waitFor()
    await page.getByText('More settings').click()
    await picture('cloning')

    await page.locator('#model').selectOption('chatterbox')
    assert.deepEqual(await shown(), [false, true, true])
    const file = {
      name: 'clip.wav',
      mimeType: 'audio/wav',
      buffer: new Audio({ samples: CLIP, sampleRate: 24_000 }).toWav(),
    }
    await page.getByLabel('Name').fill('Mine')
    await page.getByLabel('Recording of the voice').setInputFiles(file)
    await press('Add voice')
    await page.getByText('Mine is now the chosen voice').waitFor()
    assert.deepEqual(fs.readdirSync(voices).sort(), ['Designed.breeze', 'Mine.voice'])
    await page.getByLabel('Recording to convert').setInputFiles(file)
    await press('Convert')
    assert.ok(Math.abs((await saved('Download result')).length - file.buffer.length) < 10_000)
    page.on('dialog', (dialog) => dialog.accept())
    await press('Remove this voice')
    await page.getByText('Mine was removed').waitFor()
    assert.deepEqual(fs.readdirSync(voices), ['Designed.breeze'])
  })
})
