'use strict'

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { Engine } = require('../..')
const { version } = require('../../package.json')
const { LOADING, PREPARING, SPEAKING } = require('../options/declarations')
const { platform } = require('../platform')
const { modelNames, verify } = require('../tools')
const { pick, without } = require('./flags')
const format = require('./format')
const { compareDevices, listenTo, recordPlainly } = require('./trials')

/**
 * @import { LoadOptions } from '../../index'
 * @import { Verification } from '../tools'
 * @import { Command, Invocation } from './commands'
 * @import { Finding } from './trials'
 */

const CHOOSING = { voice: SPEAKING.voice, language: SPEAKING.language }

/** @type {(verification: Verification) => Finding} */
function judgeFiles({ files }) {
  const [damaged, unknown] = [false, null].map((state) => files.filter(({ isIntact }) => isIntact === state))
  const rest = unknown.length > 0 ? `, and ${unknown.length} with no checksum to compare with` : ''
  const detail =
    damaged.length > 0
      ? `${damaged.map(({ name }) => name).join(', ')}: damaged. Remove the model from the cache, and load it again`
      : `${files.length - unknown.length} intact${rest}`
  return { name: 'files', passed: damaged.length === 0, detail }
}

/** @type {(verification: Verification) => Finding} */
function judgeWeights({ layers, patternless: [first, ...others] }) {
  const more = others.length > 0 ? ` and ${others.length} more of ${layers} layers look` : ' looks'
  const detail = first ? `${first}${more} random` : `all ${layers} layers look trained`
  return { name: 'weights', passed: first === undefined, detail }
}

/** @type {<Result>(options: LoadOptions, use: (engine: Engine) => Promise<Result>) => Promise<Result>} */
async function withEngine(options, use) {
  const engine = await Engine.load(options)
  return use(engine).finally(() => engine.dispose())
}

/** @param {Invocation} invocation */
async function run({ operands: [model = modelNames()[0]], options, terminal, watchers }) {
  const verification = await verify(model, { ...pick(options, PREPARING), ...watchers })
  const findings = [judgeFiles(verification)]
  const loading = { ...pick(options, LOADING), model, ...watchers }
  const speech = { ...pick(options, CHOOSING), signal: watchers.signal }
  /** @type {{ family?: string, device?: string, threads?: number }} */
  let info = {}
  if (findings[0].passed) {
    findings.push(judgeWeights(verification))
    const onGpu = await withEngine(loading, async (engine) => {
      terminal.noteLicense(engine.info)
      info = { family: engine.info.family, device: engine.info.device, threads: engine.info.threads }
      terminal.status('Speaking', undefined, `on ${info.device}`)
      findings.push(...(await listenTo(engine, speech)))
      return info.device === 'CPU' ? undefined : recordPlainly(engine, speech)
    })
    const exactly = { ...loading, device: 'cpu', exactMath: true, fastMath: false }
    const onCpu = onGpu && (await withEngine(exactly, (engine) => recordPlainly(engine, speech)))
    if (onGpu && onCpu) findings.push(compareDevices(onGpu, onCpu))
  }
  const system = { version, platform, node: process.version, processor: os.cpus()[0]?.model.trim() }
  // The report is made to be pasted in public, so it shows no folder.
  const name = fs.existsSync(model) ? path.basename(model) : model
  const { files } = verification
  return { model: name, passed: findings.every(({ passed }) => passed), findings, files, ...info, ...system }
}

/** @type {Command<Awaited<ReturnType<typeof run>>>} */
module.exports = {
  summary: "Test a model's files and speech, and print a report",
  operands: ['[MODEL]'],
  options: { ...without(LOADING, 'model'), ...CHOOSING },
  examples: ['chatterbox-turbo', 'kokoro --language es'],
  run,
  hasFailed: ({ passed }) => !passed,
  describe({ model, passed, findings, files, family, device, threads, node, processor }) {
    const failed = findings.filter((finding) => !finding.passed).map(({ name }) => name)
    const running = family ? `${family} on ${device}, ${threads} thread${threads === 1 ? '' : 's'}` : 'not run'
    return [
      `breeze-tts ${version}, ${platform}, Node ${node}, ${processor}\n${model}: ${running}`,
      format.table(files.map(({ name, bytes, sha256 }) => [sha256.slice(0, 16), format.bytes(bytes), name])),
      format.table(findings.map(({ name, passed, detail }) => [passed ? 'pass' : 'FAIL', name, detail])),
      passed
        ? 'Passed: it sounds like speech. Only listening can tell whether it is good.'
        : `Failed: ${failed.join(', ')}`,
    ].join('\n\n')
  },
}
