'use strict'
// Makes an audiobook. Each chapter is spoken into a file of its own beside it, so that a stopped run can go on.

const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { save } = require('../..')
const { version } = require('../../package.json')
const { bindBook } = require('../books')
const { writeFile } = require('../files')
const { SPEAKING } = require('../options/declarations')
const { Cues } = require('../subtitles')
const { pick } = require('./flags')
const { fileError } = require('./output')
const { usageError } = require('./usage')

/**
 * @import { Book } from '../books'
 * @import { Cue } from '../subtitles'
 * @import { Invocation } from './commands'
 * @import { Narrator } from './narrator'
 * @import { SubtitleFile } from './subtitle-file'
 * @typedef {{ title: string, text: string, file: string, cues: string }} Chapter With the paths of its speech and its cues.
 * @typedef {{ output: string, epub?: string, narrator: Narrator, subtitles?: SubtitleFile }} Job
 */

/** At the normal speed. */
const SECONDS_AFTER_CHAPTER = 1.5
const OUR_FILES = /^[0-9a-f]{32}\.(aac|json)$/

/**
 * @param {Book} book
 * @param {Job} job
 * @param {Invocation} invocation
 */
async function makeAudiobook(book, job, invocation) {
  const [{ output, epub, narrator, subtitles }, { options, terminal, watchers }] = [job, invocation]
  if (book.chapters.length === 0) throw usageError('The book has nothing to say')
  const title = options.title ?? book.title ?? path.parse(options.file ?? output).name
  const [author, folder, sound] = [options.author ?? book.author, `${output}.parts`, describeSound(options)]
  const chapters = book.chapters.map((chapter, index) => {
    const name = path.join(folder, createHash('sha256').update(sound).update(chapter.text).digest('hex').slice(0, 32))
    const untitled = index === 0 ? title : `Part ${index + 1}`
    return { title: chapter.title ?? untitled, text: chapter.text, file: `${name}.aac`, cues: `${name}.json` }
  })

  await fs.promises.mkdir(folder).catch((error) => {
    if (error.code !== 'EEXIST') throw fileError('write', output, error)
  })
  try {
    const resumed = await speakChapters(chapters, job, invocation)
    await narrator.dispose()
    const listed = chapters.map(({ title, file }) => ({ title, file }))
    const starts = await bindBook({ title, author, chapters: listed }, { output, epub }, watchers.signal)
    for (const [index, { cues }] of subtitles ? chapters.entries() : [])
      await subtitles?.write(JSON.parse(await fs.promises.readFile(cues, 'utf8')), starts[index])
    await subtitles?.finish()
    for (const name of filesIn(folder)) await fs.promises.rm(path.join(folder, name))
    const timed = chapters.map(({ title }, index) => ({ title, start: starts[index], end: starts[index + 1] }))
    return { title, author, chapters: timed, resumed, duration: starts[chapters.length] }
  } finally {
    if (filesIn(folder).length > 0)
      terminal.note(`The finished chapters are in ${folder}. The same command goes on from there`)
    // It stays if it holds anything.
    await fs.promises.rmdir(folder).catch(() => {})
  }
}

/** @param {string} folder */
function filesIn(folder) {
  return fs.statSync(folder).isDirectory() ? fs.readdirSync(folder).filter((name) => OUR_FILES.test(name)) : []
}

/**
 * All that decides how a text sounds. A chapter is used again only if this is the same.
 * @param {Record<string, any>} options
 */
function describeSound(options) {
  const { model, quantization, fastMath, exactMath, bitrate, voice, reference } = options
  const files = [model, voice, reference?.audio].map((name) => {
    const status = typeof name === 'string' ? fs.statSync(name, { throwIfNoEntry: false }) : undefined
    return status?.isFile() ? [status.size, status.mtimeMs] : undefined
  })
  return JSON.stringify([version, model, quantization, fastMath, exactMath, bitrate, pick(options, SPEAKING), files])
}

/**
 * @param {Chapter[]} chapters
 * @param {Job} job
 * @param {Invocation} invocation
 * @returns {Promise<number>} How many of them an earlier run had spoken.
 */
async function speakChapters(chapters, { narrator, subtitles }, { options, terminal, watchers }) {
  const isSpoken = (/** @type {Chapter} */ { file, cues }) => fs.existsSync(file) && (!subtitles || fs.existsSync(cues))
  const lengthOf = (/** @type {Chapter[]} */ list) => list.reduce((sum, { text }) => sum + text.length, 0)
  const spoken = new Set(chapters.filter(isSpoken))
  if (spoken.size > 0 && !options.quiet)
    terminal.note(`Resuming: ${spoken.size} of ${chapters.length} chapters are done`)
  const [total, before] = [lengthOf(chapters), lengthOf([...spoken])]
  const pause = options.pauses === false ? 0 : SECONDS_AFTER_CHAPTER / (options.speed ?? 1)
  let done = before
  for (const [index, chapter] of chapters.entries()) {
    if (spoken.has(chapter)) continue
    const place = `${index + 1}/${chapters.length} ${chapter.title}`
    const show = (/** @type {number} */ loaded) =>
      narrator.showProgress((done + loaded) / total, { before: before / total, place })
    const maker = subtitles && new Cues()
    /** @type {Cue[]} */
    const cues = []
    const chunks = async function* () {
      for await (const chunk of narrator.speak(chapter.text, show)) {
        cues.push(...(maker?.add(chunk) ?? []))
        yield chunk
      }
      const sampleRate = Number(narrator.sampleRate)
      yield { samples: new Float32Array(Math.round(pause * sampleRate)), sampleRate }
    }
    await save(chunks(), chapter.file, { bitrate: options.bitrate, signal: watchers.signal })
    if (maker) await writeFile(chapter.cues, Buffer.from(JSON.stringify([...cues, ...maker.finish()])))
    done += chapter.text.length
    terminal.log('Speaking', done / total, place)
  }
  return spoken.size
}

module.exports = { makeAudiobook }
