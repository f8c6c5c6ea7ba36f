'use strict'
// The order of turns, with pretend jobs on a pretend clock.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { Scheduler } = require('../lib/scheduling/scheduler')

/** A turn takes 25 ms and makes a second of audio, as with the default voice. */
const [TURN, TURNS_PER_PIECE] = [25, 6]

class Engine {
  now = 0
  jobs = new Set()
  mostPlacesTaken = 0
  mostAtOnce = 0
  #running = new Set()
  #events = []
  #end = Infinity
  #finish

  constructor(places, rotates = false, lanes = 1) {
    this.scheduler = new Scheduler({ places, rotates, lanes, clock: () => this.now })
  }

  /** A job of so many pieces. It notes when it got each chunk. */
  start({
    pieces = Infinity,
    kind = 'stream',
    characters = 90 * pieces,
    turns = TURNS_PER_PIECE,
    seconds = 1,
    onEnd,
  } = {}) {
    const job = { canRun: true, isWanted: true, needsPlace: true, hasPlace: false, began: this.now, heard: [] }
    job.turn = async (mayTakePlace) => {
      assert.ok((job.hasPlace || mayTakePlace) && !this.#running.has(job))
      this.mostAtOnce = Math.max(this.mostAtOnce, this.#running.add(job).size)
      await null
      this.#running.delete(job)
      job.hasPlace = true
      this.mostPlacesTaken = Math.max(this.mostPlacesTaken, [...this.jobs].filter(({ hasPlace }) => hasPlace).length)
      job.heard.push((this.now += TURN))
      job.needsPlace = job.heard.length % turns === 0
      job.hasPlace = !job.needsPlace
      job.onAudio?.()
      if (job.heard.length === pieces * turns) (this.stop(job), onEnd?.(job))
      for (const event of this.#events.filter(({ at }) => at <= this.now)) (event.act(), (event.at = Infinity))
      if (this.now >= this.#end) (this.jobs.forEach((other) => this.stop(other)), this.#finish())
      return { seconds: seconds.call?.(job, job.heard.length) ?? seconds, hasOutput: true }
    }
    this.jobs.add(job)
    void Promise.resolve().then(() => this.jobs.has(job) && this.scheduler.add(job, { kind, characters }))
    return job
  }

  stop(job) {
    this.jobs.delete(job)
    this.scheduler.remove(job)
  }

  at(at, act) {
    this.#events.push({ at, act })
  }

  /** Each makes a short request, and another whenever that ends. Gives the counts of those that ended. */
  loop(clients) {
    const counts = Array(clients).fill(0)
    const ask = (client) => this.start({ pieces: 1, kind: 'whole', onEnd: () => (counts[client]++, ask(client)) })
    counts.forEach((_, client) => ask(client))
    return counts
  }

  /** Some job must be running all the while. */
  runUntil(end) {
    this.#end = end
    return new Promise((resolve) => (this.#finish = resolve))
  }
}

const gapsOf = ({ heard }, end) => [...heard, end].slice(1).map((time, index) => time - heard[index])

for (const places of [1, 2, 8]) {
  test(`with ${places} places, a newcomer waits for two pieces at most behind 50 long requests`, async () => {
    for (const kind of ['stream', 'whole']) {
      const [engine, newcomers] = [new Engine(places), []]
      for (let long = 0; long < 50; long++) engine.start({ kind, characters: 5000 })
      // The first comes before the long ones have all had their first audio.
      for (let at = 100; at < 60_000; at += 1130)
        engine.at(at, () => newcomers.push(engine.start({ pieces: 1, turns: 2 })))
      await engine.runUntil(62_000)
      const longest = Math.max(...newcomers.map(({ began, heard }) => heard[0] - began))
      assert.ok(longest <= (2 * TURNS_PER_PIECE + 2) * TURN, `${longest} ms`)
      assert.equal(engine.mostPlacesTaken, places)
    }
  })

  test(`with ${places} places, twelve looping clients are served alike, and a long request beside them goes on`, async () => {
    const engine = new Engine(places)
    const long = engine.start()
    let counts
    // By then its listener has over half an hour in hand.
    engine.at(60_000, () => (counts = engine.loop(12)))
    await engine.runUntil(180_000)
    assert.ok(Math.min(...counts) >= 0.95 * Math.max(...counts) && Math.min(...counts) > 40, `${counts}`)
    assert.ok(Math.max(...gapsOf(long, 180_000)) < 3000)
  })

  test(`with ${places} places, readers that stall inside a piece give way`, async () => {
    const engine = new Engine(places)
    const stalled = Array.from({ length: 200 }, () => engine.start({ characters: 100 }))
    for (const job of stalled) job.onAudio = () => (job.isWanted = false)
    const late = engine.start({ characters: 100 })
    await engine.runUntil(60_000)
    assert.ok(stalled.every(({ heard }) => heard.length >= 1 && heard.length <= TURNS_PER_PIECE))
    assert.ok(late.heard.length > 1000)
    assert.equal(engine.mostPlacesTaken, places)
  })
}

test('a listener never runs dry beside 50 requests that are further ahead', async () => {
  const engine = new Engine(8)
  for (let long = 0; long < 50; long++) engine.start({ kind: 'whole', seconds: 2 })
  let listener
  engine.at(60_000, () => (listener = engine.start({ characters: 100 })))
  await engine.runUntil(120_000)
  assert.ok(listener.heard.length >= 60)
  assert.ok(listener.heard.every((time, second) => time <= listener.heard[0] + 1000 * second))
})

for (const places of [1, 2, 8]) {
  test(`two lanes take turns side by side, within ${places} places, and serve twelve clients alike`, async () => {
    const engine = new Engine(places, false, 2)
    const counts = engine.loop(12)
    await engine.runUntil(120_000)
    assert.equal(engine.mostAtOnce, Math.min(places, 2))
    assert.ok(engine.mostPlacesTaken <= places)
    assert.ok(Math.min(...counts) >= 0.95 * Math.max(...counts) && Math.min(...counts) > 40, `${counts}`)
  })
}

/** A job whose turns end when the test says so. */
function steeredJob(scheduler) {
  const job = { canRun: true, isWanted: true, needsPlace: false, hasPlace: true, turns: 0 }
  job.turn = () => new Promise((resolve) => (job.turns++, (job.resolve = resolve)))
  job.endTurn = async (seconds = 0) => (
    job.resolve({ seconds, hasOutput: seconds > 0 }),
    await new Promise(setImmediate)
  )
  scheduler.add(job, { kind: 'stream' })
  return job
}

test('a job that waits for a step in another lane is left alone until that turn is over', async () => {
  const scheduler = new Scheduler({ places: 8, lanes: 4, rotates: true, lanesShareThreads: false })
  const [leader, follower] = [steeredJob(scheduler), steeredJob(scheduler)]
  follower.isInStep = true
  await follower.endTurn()
  assert.equal(follower.turns, 1)
  await leader.endTurn()
  assert.equal(follower.turns, 2)
  leader.canRun = false
  await leader.endTurn()
  await follower.endTurn()
  await follower.endTurn()
  assert.equal(follower.turns, 4, 'with no other turn to wait for, it must try again')
})

for (const [lanesShareThreads, turns] of [
  [true, 1],
  [false, 2],
]) {
  test(`beside a newcomer, a lane that ${lanesShareThreads ? 'takes its threads stays empty' : 'is its own is used'}`, async () => {
    const scheduler = new Scheduler({ places: 8, lanes: 2, lanesShareThreads, clock: () => 0 })
    const [listener] = [steeredJob(scheduler), steeredJob(scheduler)]
    await listener.endTurn(10)
    assert.equal(listener.turns, turns)
  })
}

test('where steps are shared, requests that have a place go in rotation, and the others get theirs in the end', async () => {
  const engine = new Engine(8, true)
  const jobs = Array.from({ length: 20 }, () => engine.start({ characters: 100 }))
  const stalled = jobs.pop()
  stalled.onAudio = () => (stalled.isWanted = false)
  await engine.runUntil(60_000)
  const firstTwoTurns = jobs.slice(0, 8).map(({ heard }) => heard.slice(0, 2).map((time) => time / TURN))
  assert.deepEqual(
    firstTwoTurns,
    firstTwoTurns.map((_, index) => [index + 1, index + 9]),
  )
  assert.ok(jobs.every(({ heard }) => heard.length > 100))
  assert.equal(engine.mostPlacesTaken, 8)
})

test('of 20 listeners who come together, none runs out of a short first chunk while the others get theirs', async () => {
  const engine = new Engine(8)
  const listeners = Array.from({ length: 20 }, () =>
    engine.start({ pieces: 10, seconds: (turn) => (turn === 1 ? 0.3 : 1) }),
  )
  await engine.runUntil(10_000)
  for (const { heard } of listeners)
    heard.slice(1).forEach((time, index) => assert.ok(time <= heard[0] + 300 + 1000 * index, `${heard}`))
})
