'use strict'
// The forms that a path has only on Windows.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { assertSameSamples, load, miniature, scratch } = require('./support/engines')

const FORMS = {
  'a drive letter': (file) => file,
  'a small drive letter and forward slashes': (file) => file[0].toLowerCase() + file.slice(1).replaceAll('\\', '/'),
  'another case': (file) => file.toUpperCase(),
  'the prefix for long paths': (file) => `\\\\?\\${file}`,
  'a network share': (file) => `\\\\localhost\\${file[0]}$${file.slice(2)}`,
  'a file URL': pathToFileURL,
}

const speak = async (engine) => (await engine).synthesize('Hello there.', { seed: 1 })

describe('a model, a cache and a recording', { skip: process.platform !== 'win32' && 'needs Windows' }, () => {
  for (const [name, form] of Object.entries(FORMS)) {
    test(`can be named with ${name}`, async (t) => {
      const [{ checkpoint, gguf }, folder] = [await miniature(), fs.mkdtempSync(path.join(scratch, 'paths-'))]
      const expected = await speak(load(t))
      for (const model of [checkpoint, gguf])
        assertSameSamples(await speak(load(t, { model: form(model), cacheDir: form(folder) })), expected)
      assert.ok(fs.readdirSync(folder, { recursive: true }).some((file) => file.endsWith('.gguf')))
      await expected.save(form(path.join(folder, 'speech.wav')))
      assert.ok(fs.readFileSync(path.join(folder, 'speech.wav')).equals(expected.toWav()))
    })
  }
})
