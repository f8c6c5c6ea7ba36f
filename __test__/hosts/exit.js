'use strict'
// Ends the process at an awkward moment, with status 7 unless it runs out of work by itself.

const { Engine } = require('../..')
const { collectGarbage } = require('../support/garbage')
const { host, sleep, startSpeakingThread } = require('./runtime')

const [moment, model, delay, cacheDir] = host.argv.slice(2)
const open = () => Engine.load({ model, device: 'cpu', threads: moment === 'speaking' ? 2 : 1, cacheDir })
const text = 'This goes on for far longer than anybody waits. '.repeat(2000)

/** Bare runs the finalisers that are due while it waits for a slice, and by then the addon is gone. */
async function exitAfterCollecting(makeGarbage) {
  const engine = await open()
  const held = [await makeGarbage(engine)]
  void engine.synthesize(text)
  await sleep(Number(delay))
  held.length = 0
  collectGarbage()
  host.exit(7)
}

async function halfReadStream(engine) {
  const stream = engine.stream('One. Two. Three. Four.')
  await stream.next()
  // By the end of this, the stream has its next chunk and rests.
  await engine.synthesize('Five and six.')
  return stream
}

const moments = {
  async loading() {
    void open()
  },
  async speaking() {
    for (const engine of [await open(), await open()]) void engine.synthesize(text)
  },
  async disposing() {
    const engine = await open()
    await engine.stream(text).next()
    void engine.dispose()
  },
  'collecting an engine': () => exitAfterCollecting(open),
  'collecting a stream': () => exitAfterCollecting(halfReadStream),
  threads: () => Promise.all([startSpeakingThread(model, 3), startSpeakingThread(model, 1)]),
  async idle() {
    globalThis.unfinished = (await open()).stream(text)
    await globalThis.unfinished.next()
  },
}

moments[moment]().then(async () => {
  if (moment === 'idle') return
  if (Number(delay) > 0) await sleep(Number(delay))
  host.exit(7)
})
