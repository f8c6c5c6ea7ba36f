'use strict'
// Ends the process at an awkward moment, with status 7 unless it runs out of work by itself.

const { Engine } = require('../..')
const { host, sleep, startSpeakingThread } = require('./runtime')

const [moment, model, delay, cacheDir] = host.argv.slice(2)
const open = () => Engine.load({ model, device: 'cpu', threads: moment === 'speaking' ? 2 : 1, cacheDir })
const text = 'This goes on for far longer than anybody waits. '.repeat(2000)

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
