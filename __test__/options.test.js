'use strict'
// The declarations in lib/options agree with index.d.ts, the manual, the models and the checks.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const ts = require('typescript')

const { Audio, Engine, convert, inspect, quantize } = require('..')
const { checkOptions } = require('../lib/options/check')
const declared = require('../lib/options/declarations')
const { modelNames } = require('../lib/tools')
const { load, miniature, scratch } = require('./support/engines')

const root = path.join(__dirname, '..')

/** Each table, with its type in index.d.ts and the headings in docs/api.md under which its options have their lines. */
const TABLES = {
  WATCHING: { type: 'api.WatchOptions', headings: ['Load options'] },
  BUDGETING: { type: 'api.BudgetOptions', headings: ['Load options'] },
  FETCHING: { type: 'api.FetchOptions', headings: ['Load options'] },
  PREPARING: { type: 'api.InspectOptions', headings: ['Load options'] },
  LOADING: { type: 'api.LoadOptions', headings: ['Load options'] },
  PLANNING: { type: 'api.PlanOptions', headings: ['Load options', 'Planning memory'] },
  CONVERTING: { type: 'api.ConvertOptions', headings: ['Load options', 'Model files'] },
  QUANTIZING: { type: 'api.QuantizeOptions', headings: ['Load options', 'Model files'] },
  LOCATING: { type: 'api.CacheOptions', headings: ['Load options'] },
  CATALOGUING: { type: 'api.CatalogOptions', headings: ['Load options', 'Finding voices'] },
  REMOVING: { type: 'api.RemoveOptions', headings: ['Load options', 'The cache'] },
  SPEAKING: { type: 'api.SpeechOptions', headings: ['Speech options'] },
  CLIP: { type: 'api.Reference', headings: ['Cloned voices'] },
  CLONING: { type: "Parameters<api.Engine['createVoice']>[0]", headings: ['Cloned voices', 'Speech options'] },
  REVOICING: { type: 'api.ConvertVoiceOptions', headings: ['Converting a voice', 'Speech options'] },
  WAV: { type: 'api.WavOptions', headings: ['Saving audio'] },
  ENCODING: { type: 'api.EncodeOptions', headings: ['Saving audio'] },
  PLAYING: { type: 'api.PlayOptions', headings: ['Playing'] },
}

/** What each declared type is in TypeScript. */
const TYPESCRIPT = {
  amount: 'number | string',
  boolean: 'boolean',
  booleanOrPath: 'boolean | api.PathLike',
  callback: '(...parameters: any[]) => any',
  clip: 'api.PathLike | Uint8Array | ArrayBuffer | Float32Array | { samples: Float32Array, sampleRate: number }',
  integer: 'number',
  name: 'string',
  number: 'number',
  object: 'never',
  path: 'api.PathLike',
  respellings: 'Record<string, string>',
  signal: 'api.Signal',
  text: 'string',
  voice: 'api.PathLike | api.Voice | Record<string, number>',
}

const invalid = (message) => ({ code: 'ERR_INVALID_OPTION', message })
const entriesWith = (options, key) => Object.entries(options).filter(([, option]) => option[key] !== undefined)

describe('index.d.ts', () => {
  const asInterface = (options) =>
    `{ ${Object.entries(options).map(([name, option]) => `${name}${option.required ? '' : '?'}: ${asType(option)}`)} }`
  const asType = ({ type, choices, fields, whenFalse }) => {
    const value = choices?.map((choice) => JSON.stringify(choice)).join(' | ') ?? TYPESCRIPT[type]
    const own = whenFalse ? `${value} | boolean` : value
    return fields ? `${own} | ${asInterface(fields)}` : own
  }

  // A file that exists only in memory. For each table it pairs the published type with one written from the table.
  const probe = path.join(root, 'probe.ts').replaceAll(path.sep, '/')
  const source = Object.entries(TABLES).map(
    ([table, { type }]) => `export type ${table} = [${type}, ${asInterface(declared[table])}]`,
  )
  const settings = { strict: true, lib: ['lib.es2018.d.ts'], types: [] }
  const host = ts.createCompilerHost(settings)
  host.readFile = (file) =>
    file === probe ? ["import type * as api from './index'", ...source].join('\n') : ts.sys.readFile(file)
  const program = ts.createProgram([probe], settings, host)
  const checker = program.getTypeChecker()
  const exportsOf = (file) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))

  const namesOf = (type) =>
    checker
      .getPropertiesOfType(type)
      .map(({ name, flags }) => name + (flags & ts.SymbolFlags.Optional ? '?' : ''))
      .sort()
  const typeOf = (owner, name) => checker.getTypeOfSymbol(checker.getPropertyOfType(owner, name)).getNonNullableType()
  const membersOf = (type) => (type.isUnion() ? type.types : [type])
  const objectIn = (type) => membersOf(type).find(({ flags }) => flags & ts.TypeFlags.Object)

  function assertAgree(published, expected, options) {
    assert.deepEqual(namesOf(published), namesOf(expected))
    for (const [name, { choices, fields }] of Object.entries(options)) {
      const [actual, wanted] = [typeOf(published, name), typeOf(expected, name)]
      const message = `${name} is ${checker.typeToString(actual)}, but is declared as ${checker.typeToString(wanted)}`
      if (choices) {
        // Choices are taken in any letter case, and index.d.ts may offer more than one.
        const lowerCase = ({ value }) => (typeof value === 'string' ? value.toLowerCase() : value)
        assert.deepEqual(new Set(membersOf(actual).map(lowerCase)), new Set(choices), message)
      } else {
        assert.ok(!(actual.flags & ts.TypeFlags.Any) && checker.isTypeAssignableTo(actual, wanted), message)
      }
      assert.ok(checker.isTypeAssignableTo(wanted, actual), message)
      // Assignability overlooks an optional field that one side lacks.
      if (fields) assertAgree(objectIn(actual), objectIn(wanted), fields)
    }
  }

  test('has a type for everything that the tables name', () => {
    const errors = ts.getPreEmitDiagnostics(program, program.getSourceFile(probe))
    assert.deepEqual(
      errors.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' ')),
      [],
    )
  })

  test('has no options interface without a table', () => {
    const published = exportsOf(path.join(root, 'index.d.ts')).map(({ name }) => `api.${name}`)
    const paired = Object.values(TABLES).map(({ type }) => type)
    const interfaces = (names) => names.filter((name) => name.endsWith('Options')).sort()
    assert.deepEqual(interfaces(published), interfaces(paired))
  })

  for (const [table, { type }] of Object.entries(TABLES)) {
    test(`gives ${type} the names and types of ${table}`, () => {
      const pair = checker.getDeclaredTypeOfSymbol(exportsOf(probe).find(({ name }) => name === table))
      assertAgree(...checker.getTypeArguments(pair), declared[table])
    })
  }
})

describe('docs/api.md has a line, with the range, choices and default,', () => {
  const sections = fs.readFileSync(path.join(root, 'docs', 'api.md'), 'utf8').split(/^#+ /m)
  const linesUnder = (heading) => sections.map((text) => text.split(/\r?\n/)).find(([first]) => first === heading)

  /** What the column of values must say. */
  const valuesOf = ({ range, choices = [] }) => {
    const [least, most] = (range ?? []).map((end) => (end === Number.MAX_SAFE_INTEGER ? '2^53 - 1' : end))
    return range ? `${least} to ${most}` : choices.map((choice) => `\`${choice}\``).join(', ')
  }

  for (const [table, { headings }] of Object.entries(TABLES)) {
    test(`for each option of ${table}`, () => {
      const rows = headings.flatMap(linesUnder).map((line) => line.split('|').map((cell) => cell.trim()))
      for (const [name, option] of Object.entries(declared[table])) {
        const [, , values, byDefault] = rows.find(([, first]) => first === `\`${name}\``) ?? []
        assert.ok(values, `${name} has no line under ${headings.join(' or ')}`)
        if (option.range || option.choices)
          assert.equal(values, `${option.type === 'integer' ? 'whole, ' : ''}${valuesOf(option)}`, name)
        if (option.default !== undefined) assert.equal(byDefault, `\`${option.default}\``, name)
      }
    })
  }
})

test("the models' own options are those that are declared as such", async () => {
  const taken = new Set()
  for (const name of modelNames())
    for (const option of (await inspect((await miniature(name)).gguf)).info.options) taken.add(option)
  assert.deepEqual([...taken].sort(), Object.keys(declared.SPEAKING).sort())
})

describe('a range', () => {
  const CLIP = { audio: new Float32Array(1) }

  /** The nearest values of the option's kind that it must refuse. */
  const beyond = ({ type, range: [least, most] }) =>
    type === 'integer' ? [least - 1, most + 1, least + 0.5, NaN] : [least - 1e-9, most + 1e-9, NaN]

  async function assertEnforced(options, call) {
    for (const [name, option] of entriesWith(options, 'range'))
      for (const value of beyond(option))
        await assert.rejects(call({ [name]: value }), invalid(new RegExp(`^${name} must be a .*number from`)))
  }

  test('is declared for every number, and includes its ends', () => {
    for (const options of Object.keys(TABLES).map((table) => declared[table])) {
      for (const [name, option] of Object.entries(options)) {
        assert.equal('range' in option, ['number', 'integer'].includes(option.type), name)
        for (const end of option.range ?? [])
          assert.deepEqual(checkOptions({ [name]: end }, { [name]: option }, 'test'), { [name]: end })
      }
    }
  })

  test('is enforced in loading and planning', async () => {
    const { gguf: model } = await miniature()
    await assertEnforced(declared.LOADING, (options) => Engine.load({ model, ...options }))
    await assertEnforced(declared.PLANNING, (options) => Engine.plan({ model, ...options }))
  })

  test('is enforced in a clip', async (t) => {
    const engine = await load(t, { model: (await miniature('breeze')).gguf })
    await assertEnforced(declared.CLONING, (options) => engine.createVoice({ ...CLIP, ...options }))
    await assertEnforced(declared.CLIP, (options) => engine.synthesize('Hi.', { reference: { ...CLIP, ...options } }))
    await assert.rejects(engine.createVoice({ text: 'Hi.' }), invalid("createVoice needs the option 'audio'"))
  })

  for (const name of modelNames()) {
    test(`is enforced in the speech of ${name}`, async (t) => {
      const engine = await load(t, { model: (await miniature(name)).gguf })
      const taken = Object.fromEntries(engine.info.options.map((option) => [option, declared.SPEAKING[option]]))
      await assertEnforced(taken, (options) => engine.synthesize('Hi.', options))
    })
  }
})

describe('choices', () => {
  test('are the only values that are taken, and the message lists them', async () => {
    const audio = new Audio({ samples: new Float32Array(1), sampleRate: 8000 })
    for (const bitDepth of [24, '16']) assert.throws(() => audio.toWav({ bitDepth }), invalid(/must be 16 or 32, not/))
    await assert.rejects(convert('in', 'out', { dtype: 'q8_0' }), invalid('dtype must be f16 or f32, not "q8_0"'))
    await assert.rejects(quantize('in', 'out', { type: 'f32' }), invalid(/f16, q8_0, q6_k, q4_k, q3_k or q2_k, not/))
  })

  test('are all known to the addon, in capitals too', async () => {
    const { checkpoint, gguf: model } = await miniature()
    for (const mode of declared.LOADING.memoryMode.choices)
      assert.equal((await Engine.plan({ model, device: 'cpu', memoryMode: mode.toUpperCase() })).mode, mode)
    for (const type of declared.PREPARING.quantization.choices)
      await assert.doesNotReject(inspect(checkpoint, { cacheDir: scratch, quantization: type.toUpperCase() }))
  })
})

test('a declared default is filled in, and a described one is left to the addon', () => {
  assert.deepEqual(checkOptions({ type: null }, declared.QUANTIZING, 'test'), { type: 'q8_0' })
  assert.deepEqual(checkOptions({ type: 'f16' }, declared.QUANTIZING, 'test'), { type: 'f16' })
  assert.deepEqual(checkOptions(undefined, declared.LOADING, 'test'), {})
})
