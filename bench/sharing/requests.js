'use strict'
// How one engine serves many requests: a newcomer's wait, and whether clients get equal shares.

const { setTimeout: sleep } = require('node:timers/promises')

const { Engine } = require('../../index')
const { median } = require('../measure')
const { markdownTable } = require('../table')

const SENTENCE = 'The quick brown fox jumps over the lazy dog, and then it rests in the shade of an old oak. '
const LONG_REQUESTS = 50
const CLIENTS = 12
const CLIENT_SECONDS = 15
const BUDGETS = [undefined, '70MB']

/**
 * Milliseconds to the first audio of short requests, one after another, behind long ones. Half of those are streams.
 * @param {Engine} engine
 * @param {number} tries
 */
async function waitsBehindLongRequests(engine, tries) {
  const text = SENTENCE.repeat(1000)
  const streams = Array.from({ length: LONG_REQUESTS / 2 }, () => engine.stream(text))
  const wholes = streams.map(() => engine.synthesize(text))
  await Promise.all(streams.map((stream) => stream.next()))
  const reading = streams.map(async (stream) => {
    while (!(await stream.next()).done);
  })
  const ended = Promise.allSettled([...wholes, ...reading])
  const waits = []
  while (waits.length < tries) {
    await sleep(300)
    const [start, stream] = [performance.now(), engine.stream('Hello, how are you?')]
    await stream.next()
    waits.push(performance.now() - start)
    while (!(await stream.next()).done);
  }
  engine.cancel()
  await ended
  return waits
}

/**
 * How many requests each client finishes, if each makes its next one at once.
 * @param {Engine} engine
 */
function requestsOfLoopingClients(engine) {
  const end = performance.now() + CLIENT_SECONDS * 1000
  const loop = async () => {
    for (let count = 0; ; count++) {
      await engine.synthesize('Hello, how are you? I am well.')
      if (performance.now() > end) return count
    }
  }
  return Promise.all(Array.from({ length: CLIENTS }, loop))
}

/**
 * @param {string} model
 * @param {number} rounds
 */
async function measureRequests(model, rounds) {
  const rows = []
  for (const memoryBudget of BUDGETS) {
    const engine = await Engine.load({ model, device: 'cpu', memoryBudget })
    const waits = await waitsBehindLongRequests(engine, 4 * rounds)
    const counts = await requestsOfLoopingClients(engine)
    await engine.dispose()
    const [typical, worst] = [median(waits), Math.max(...waits)].map((wait) => `${wait.toFixed(0)} ms`)
    rows.push([memoryBudget ?? 'None', typical, worst, `${Math.min(...counts)} to ${Math.max(...counts)}`])
  }
  const wait = `First audio behind ${LONG_REQUESTS} long requests`
  return markdownTable(['Budget', `${wait}, median`, 'Worst', `Requests served for each of ${CLIENTS} clients`], rows)
}

module.exports = { measureRequests }
