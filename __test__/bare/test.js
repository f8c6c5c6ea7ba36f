'use strict'
// The part of node:test that the tests use, which no package offers on Bare. It prints a line of JSON for each test.

const newSuite = (names, beforeEach) => ({ names, beforeEach, before: [], after: [], members: [] })
const root = newSuite([], [])
let current = root

const report = (names, result) => console.log(JSON.stringify({ name: names.join(': '), ...result }))
const failure = (error) => ({ error: String(error?.stack ?? error) })

/** Both `test` and `describe` take a name, perhaps options, and a function. */
function declaring(declare) {
  return (name, ...rest) => {
    const names = [...current.names, name]
    const { skip } = rest.length > 1 ? rest[0] : {}
    current.members.push(skip ? () => report(names, { skip }) : declare(names, rest.at(-1)))
  }
}

const describe = declaring((names, body) => {
  const [parent, suite] = [current, newSuite(names, [...current.beforeEach])]
  current = suite
  body()
  current = parent
  return () => runSuite(suite)
})

const test = declaring((names, body) => {
  const { beforeEach } = current
  return async () => {
    const [after, diagnostics] = [[], []]
    const context = { after: (hook) => after.push(hook), diagnostic: (line) => diagnostics.push(line) }
    const result = await attempt([...beforeEach, () => body(context)])
    report(names, { diagnostics, ...(await attempt(after)), ...result })
  }
})

async function attempt(steps) {
  try {
    for (const step of steps) await step()
    return {}
  } catch (error) {
    return failure(error)
  }
}

async function runSuite({ names, before, members, after }) {
  const result = await attempt([...before, ...members])
  const { error } = { ...(await attempt(after)), ...result }
  if (error) report([...names, 'a hook'], { error })
}

// A promise that never settles would otherwise end the process with success.
Bare.exitCode = 1
setTimeout(() => runSuite(root).then(() => (Bare.exitCode = 0)), 0)

const hook = (kind) => (callback) => void current[kind].push(callback)

module.exports = { after: hook('after'), before: hook('before'), beforeEach: hook('beforeEach'), describe, test }
