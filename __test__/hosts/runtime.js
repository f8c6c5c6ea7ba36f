'use strict'
// What differs between Node and Bare, for the programs in this folder. Tests run each in a process of its own.

const isBare = typeof Bare !== 'undefined'
const host = isBare ? Bare : process

/** Runs `main` with the program's arguments, and prints its result as JSON. */
function run(main) {
  main(...host.argv.slice(2)).then(
    (result) => console.log(JSON.stringify(result)),
    (error) => {
      console.error(error)
      host.exit(1)
    },
  )
}

/** Runs `work(api, data)` on a new JavaScript thread. It travels as text, so it can use nothing around it. */
function startThread(work, data) {
  const source = `(${work})(require(${JSON.stringify(require.resolve('../../index.js'))}), ${isBare ? 'Bare.Thread.self.data' : "require('node:worker_threads').workerData"})`
  if (!isBare) return new (require('node:worker_threads').Worker)(source, { eval: true, workerData: data })
  const thread = new Bare.Thread(`${__dirname}/thread.js`, { source: Buffer.from(source), data })
  return {
    terminate() {
      thread.terminate()
      thread.join()
    },
  }
}

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds))

/** Waits until a thread has written at least `value` to its shared array. */
async function reached(progress, value) {
  while (Atomics.load(progress, 0) < value) await sleep(1)
}

/** For {@link startThread}: `progress` is 1 once it is loading, 2 once it has loaded, and 3 once it speaks. */
async function speakForever({ Engine }, { model, threads, shared }) {
  const progress = new Int32Array(shared)
  const loading = Engine.load({ model, device: 'cpu', threads })
  Atomics.store(progress, 0, 1)
  const engine = await loading
  Atomics.store(progress, 0, 2)
  const text = 'This goes on for far longer than anybody waits. '.repeat(2000)
  const speak = async () => {
    for await (const { duration } of engine.stream(text)) if (duration > 0) Atomics.store(progress, 0, 3)
  }
  await Promise.all([speak(), speak()])
}

/** Starts {@link speakForever}, and waits for a stage of its progress. */
async function startSpeakingThread(model, stage, threads = 1) {
  const shared = new SharedArrayBuffer(4)
  const thread = startThread(speakForever, { model, threads, shared })
  await reached(new Int32Array(shared), stage)
  return thread
}

module.exports = { host, run, sleep, startSpeakingThread, startThread }
