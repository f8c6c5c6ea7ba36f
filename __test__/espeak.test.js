'use strict'
// eSpeak NG as a process: missing, failing, and ended with its engine. Shell scripts stand in for a broken one.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { Engine } = require('..')
const { load, scratch } = require('./support/engines')
const { NEEDS_ESPEAK, piperIn } = require('./support/languages')

const ON_LINUX = { skip: process.platform !== 'linux' && 'reads /proc' }
const WITH_BOTH = { skip: ON_LINUX.skip || NEEDS_ESPEAK.skip }
const failure = (message) => ({ code: 'ERR_PHONEMIZER', message })

function setVariable(t, name, value) {
  const before = process.env[name] ?? ''
  process.env[name] = value
  t.after(() => (process.env[name] = before))
}

/** An engine whose eSpeak NG is a script. It has answered the opening question when `body` runs. */
async function loadWith(t, body) {
  const script = path.join(fs.mkdtempSync(path.join(scratch, 'program-')), 'espeak')
  fs.writeFileSync(script, `#!/bin/sh\nread mark; echo END\n${body}\n`, { mode: 0o755 })
  setVariable(t, 'BREEZE_ESPEAK', script)
  return load(t, await piperIn('de'))
}

/** Those that have ended but were not waited for too. */
function children() {
  const read = (file) => {
    try {
      return fs.readFileSync(file, 'utf8')
    } catch {
      return ''
    }
  }
  const parentOf = (id) => read(`/proc/${id}/stat`).split(') ').at(-1).split(' ')[1]
  return fs.readdirSync('/proc').filter((id) => /^\d+$/.test(id) && parentOf(id) === String(process.pid))
}

test('without it, a voice loads and takes phonemes, and its text fails with how to install it', async (t) => {
  const options = await piperIn('de')
  setVariable(t, 'PATH', scratch)
  const engine = await load(t, { ...options, memoryBudget: '500MB' })
  await assert.rejects(
    engine.synthesize('Hallo'),
    failure(/'de' needs the program eSpeak NG.*(install|add) .*BREEZE_ESPEAK/),
  )
  assert.ok((await engine.synthesize('hˈaloː', { phonemes: true })).duration > 0)
  setVariable(t, 'BREEZE_ESPEAK', path.join(scratch, 'nothing'))
  await assert.rejects((await load(t, options)).preview('Hallo'), failure(/nothing, which BREEZE_ESPEAK names/))
})

test('a language that it lacks is an error, and a name that is none never reaches it', NEEDS_ESPEAK, async (t) => {
  await assert.rejects((await load(t, await piperIn('zzz'))).preview('a'), failure(/'zzz', ended at once.*lack/))
  for (const voice of ['--help', '../../x'])
    await assert.rejects((await load(t, await piperIn(voice))).preview('a'), { code: 'ERR_MODEL_INVALID' })
})

test('a crash fails one request, and the next starts it again', ON_LINUX, async (t) => {
  const body = 'while read line && read mark; do [ "$line" = crash. ] && kill -SEGV $$; echo ja; echo END; done'
  const engine = await loadWith(t, body)
  const [crashed, next] = [engine.preview('crash.'), engine.preview('gut.')]
  await assert.rejects(crashed, failure(/ended in the middle of a sentence.*SIGSEGV/))
  assert.equal((await next)[0].phonemes, 'ja.')
})

for (const [body, message] of Object.entries({
  'exec yes': /did not stop writing/,
  'sleep 600': /no answer in 10 seconds/,
})) {
  test(`one that does "${body}" is an error, and is ended`, ON_LINUX, async (t) => {
    await assert.rejects((await loadWith(t, body)).preview('a'), failure(message))
    assert.deepEqual(children(), [])
  })
}

test('cancelling ends one that is stuck', ON_LINUX, async (t) => {
  const engine = await loadWith(t, 'sleep 600')
  const stuck = assert.rejects(engine.synthesize('a'), { code: 'ABORT_ERR' })
  while (children().length === 0) await sleep(5)
  engine.cancel()
  await stuck
  assert.deepEqual(children(), [])
})

test('one process serves every sentence, and is replaced if it was killed while idle', WITH_BOTH, async (t) => {
  const engine = await load(t, await piperIn('de'))
  assert.deepEqual(children(), [])
  const [{ phonemes }] = await engine.preview('Eins.')
  const first = children()
  await engine.preview('Zwei. Drei, vier.')
  assert.deepEqual([children(), first.length], [first, 1])
  process.kill(Number(first[0]), 'SIGKILL')
  // Its pipes stay open until the last of its threads has gone.
  while (!/State:\sZ[^]*Threads:\s1\n/.test(fs.readFileSync(`/proc/${first[0]}/status`, 'utf8'))) await sleep(5)
  assert.equal((await engine.preview('Eins.'))[0].phonemes, phonemes)
})

test('100 engines leave no process or descriptor behind', WITH_BOTH, async () => {
  const options = { ...(await piperIn('de')), device: 'cpu', threads: 1 }
  const cycle = async () => {
    const engine = await Engine.load(options)
    await engine.synthesize('Hallo.')
    assert.equal(children().length, 1)
    await engine.dispose()
  }
  await cycle()
  const descriptors = fs.readdirSync('/proc/self/fd').length
  for (let count = 0; count < 100; count++) await cycle()
  assert.deepEqual([children(), fs.readdirSync('/proc/self/fd').length], [[], descriptors])
})
