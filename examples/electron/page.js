'use strict'
// Plays the speaker's chunks back to back, and marks each word by the audio clock.

/**
 * @import { Audio, Word } from 'breeze-tts'
 * @typedef {object} Playback
 * @property {number} id
 * @property {number} from Where in the text it began.
 * @property {boolean} isPaused
 * @property {AudioContext} [context] Made with the first chunk, at its sample rate.
 * @property {number} seconds Of the audio received so far.
 * @property {number} delay From the utterance's time to the context's. It grows if a chunk comes late.
 * @property {Word[]} words Those still to be finished.
 * @property {'waiting' | 'fed' | 'ended'} state
 */

/** No more is made than is about to be heard. */
const SECONDS_AHEAD = 3
const START_SECONDS = 0.05
const TICK_MILLISECONDS = 25

/** @type {(id: string) => any} */
const element = (id) => document.getElementById(id)
const [voice, speed, text, reading, notice] = ['voice', 'speed', 'text', 'reading', 'status'].map(element)
const [speakButton, stopButton, saveButton] = ['speak', 'stop', 'save'].map(element)

/** @type {MessagePort} */
let speaker
/** @type {Playback | undefined} */
let playback
/** @type {number | undefined} The id of the request that is being saved. */
let saving
/** @type {Word | undefined} */
let marked

function showControls() {
  const isSaving = saving !== undefined
  speakButton.textContent = !playback ? 'Speak' : playback.isPaused ? 'Resume' : 'Pause'
  speakButton.disabled = voice.disabled = speed.disabled = isSaving
  stopButton.disabled = !playback && !isSaving
  saveButton.disabled = !stopButton.disabled
  text.hidden = Boolean(playback)
  reading.hidden = !playback
}

/**
 * @param {'speak' | 'save'} type
 * @param {number} from
 * @returns {number} The request's id.
 */
function request(type, from) {
  const id = Math.random()
  speaker.postMessage({ type, id, text: text.value.slice(from), voice: voice.value, speed: Number(speed.value) })
  notice.textContent = ''
  return id
}

/** @param {number} from */
function speak(from, isPaused = false) {
  if (!playback) reading.textContent = text.value
  void playback?.context?.close()
  playback = { id: request('speak', from), from, isPaused, seconds: 0, delay: 0, words: [], state: 'waiting' }
  marked = undefined
  showControls()
}

function speakOrPause() {
  if (!playback) return speak(0)
  playback.isPaused = !playback.isPaused
  void (playback.isPaused ? playback.context?.suspend() : playback.context?.resume())
  showControls()
}

/** Another voice or speed takes over at the word that is being said. */
function changeSound() {
  if (playback) speak(marked?.from ?? playback.from, playback.isPaused)
}

/** @param {MouseEvent} event */
function seek({ clientX, clientY }) {
  const caret = document.caretPositionFromPoint(clientX, clientY)
  if (!caret || !reading.contains(caret.offsetNode)) return
  const before = new Range()
  before.setStart(reading, 0)
  before.setEnd(caret.offsetNode, caret.offset)
  speak(before.toString().search(/\S{0,40}$/))
}

function save() {
  saving = request('save', 0)
  showControls()
}

function stop() {
  speaker.postMessage({ type: 'stop' })
  void playback?.context?.close()
  if (saving !== undefined) notice.textContent = ''
  playback = saving = undefined
  showControls()
  speakButton.focus()
}

/**
 * @param {Playback} playback
 * @param {Audio} chunk
 */
function play(playback, { samples, sampleRate, duration, words, warnings }) {
  const context = (playback.context ??= new AudioContext({ sampleRate }))
  if (playback.seconds === 0 || warnings.length > 0) notice.textContent = warnings.join(' ')
  if (playback.isPaused) void context.suspend()
  playback.words.push(
    ...words.map((word) => ({ ...word, from: playback.from + word.from, to: playback.from + word.to })),
  )
  playback.state = 'fed'
  if (samples.length === 0) return
  if (playback.delay + playback.seconds <= context.currentTime) {
    // In whole samples, so that chunks meet exactly.
    playback.delay = Math.ceil((context.currentTime + START_SECONDS - playback.seconds) * sampleRate) / sampleRate
  }
  const buffer = new AudioBuffer({ length: samples.length, sampleRate })
  buffer.getChannelData(0).set(samples)
  const source = new AudioBufferSourceNode(context, { buffer })
  source.connect(context.destination)
  source.start(playback.delay + playback.seconds)
  playback.seconds += duration
}

/** @param {Word} word */
function mark(word) {
  if (word === marked) return
  marked = word
  const highlight = document.createElement('mark')
  highlight.textContent = text.value.slice(word.from, word.to)
  reading.replaceChildren(text.value.slice(0, word.from), highlight, text.value.slice(word.to))
  highlight.scrollIntoView({ block: 'nearest' })
}

function tick() {
  if (!playback?.context) return void (playback?.state === 'ended' && stop())
  const { context, words, seconds, delay, state } = playback
  const heard = Math.min(context.currentTime - context.outputLatency - delay, seconds)
  while (words.length > 1 && words[1].start <= heard) words.shift()
  if (words.length > 0 && words[0].start <= heard) mark(words[0])
  if (state === 'ended' && heard >= seconds) stop()
  if (state === 'fed' && seconds - heard < SECONDS_AHEAD) {
    playback.state = 'waiting'
    speaker.postMessage({ type: 'next' })
  }
}

/** @param {MessageEvent} event */
function receive({ data }) {
  if (data.type === 'voices') {
    voice.replaceChildren(...data.voices.map((/** @type {string} */ name) => new Option(name)))
    showControls()
  }
  if (data.type === 'progress') showProgress(data)
  // What was on its way when Stop was pressed is dropped.
  if (data.id === undefined || data.id !== (playback?.id ?? saving)) return
  if (playback && data.type === 'chunk') play(playback, data)
  if (playback && data.type === 'end') playback.state = 'ended'
  if (data.type === 'error' || data.type === 'saved') {
    stop()
    notice.textContent = data.message ?? (data.filePath ? `Saved to ${data.filePath}` : '')
  }
}

/** @param {{ phase: string, loaded: number, total: number }} progress */
function showProgress({ phase, loaded, total }) {
  const verb = phase === 'download' ? 'Downloading' : 'Preparing'
  if (phase !== 'speak')
    notice.textContent = loaded === total ? '' : `${verb} the voice: ${(loaded / 1e6).toFixed(0)} MB`
  else if (saving !== undefined && total > 0) notice.textContent = `Saving: ${Math.floor((100 * loaded) / total)}%`
}

speakButton.addEventListener('click', speakOrPause)
stopButton.addEventListener('click', stop)
saveButton.addEventListener('click', save)
reading.addEventListener('click', seek)
for (const picker of [voice, speed]) picker.addEventListener('change', changeSound)
// Animation frames stop in a hidden window, and the speech should not.
setInterval(tick, TICK_MILLISECONDS)
window.addEventListener('message', ({ source, data, ports }) => {
  if (source !== window || data !== 'speaker') return
  speaker = ports[0]
  speaker.onmessage = receive
})
