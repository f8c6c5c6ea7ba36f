'use strict'
// npm run bench:sharing: how the default voice shares cores with other programs, and one engine between requests.

const os = require('node:os')
const { parseArgs } = require('node:util')

const { inspect } = require('../index')
const { modelNames } = require('../lib/tools')

/** @type {Record<string, (model: string, rounds: number) => Promise<string>>} Each gives a Markdown table. */
const PARTS = {
  cores: require('./sharing/cores').measureCores,
  requests: require('./sharing/requests').measureRequests,
  memory: require('./sharing/memory').measureMemory,
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { rounds: { type: 'string', default: '5' }, model: { type: 'string', default: modelNames()[0] } },
  })
  const rounds = Number(values.rounds)
  if (!positionals.every((name) => name in PARTS) || !Number.isInteger(rounds) || rounds < 1)
    throw new Error(`Usage: npm run bench:sharing -- [${Object.keys(PARTS).join('|')}...] [--rounds 5] [--model MODEL]`)
  const { path } = await inspect(values.model)
  console.log(`${os.cpus()[0]?.model}, ${os.availableParallelism()} cores, Node ${process.version}.\n`)
  for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS))
    console.log(await PARTS[name](path, rounds))
}

main().catch((error) => {
  console.error(error.message)
  process.exitCode = 1
})
