'use strict'
// Plays the speaker's chunks back to back, and marks each word by the audio clock.

/**
 * @import { Audio, Word } from 'breeze-tts'
 * @typedef {object} Playback
 * @property {number} id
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
const [voice, speakButton, stopButton, text, reading, notice] = [
  'voice',
  'speak',
  'stop',
  'text',
  'reading',
  'status',
].map(element)

/** @type {MessagePort} */
let speaker
/** @type {Playback | undefined} */
let playback
/** @type {Word | undefined} */
let marked

/** @param {boolean} speaking */
function showControls(speaking) {
  speakButton.disabled = voice.disabled = text.hidden = speaking
  stopButton.disabled = reading.hidden = !speaking
}

function speak() {
  playback = { id: performance.timeOrigin + performance.now(), seconds: 0, delay: 0, words: [], state: 'waiting' }
  speaker.postMessage({ type: 'speak', id: playback.id, text: text.value, model: voice.value })
  reading.textContent = text.value
  notice.textContent = ''
  showControls(true)
  stopButton.focus()
}

function stop() {
  speaker.postMessage({ type: 'stop' })
  void playback?.context?.close()
  playback = undefined
  showControls(false)
  speakButton.focus()
}

/**
 * @param {Playback} playback
 * @param {Audio} chunk
 */
function play(playback, { samples, sampleRate, duration, words, warnings }) {
  const context = (playback.context ??= new AudioContext({ sampleRate }))
  if (playback.seconds === 0 || warnings.length > 0) notice.textContent = warnings.join(' ')
  playback.words.push(...words)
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
  if (data.type === 'models') {
    voice.replaceChildren(...data.models.map((/** @type {string} */ model) => new Option(model)))
    showControls(false)
  }
  if (data.type === 'progress') {
    const verb = data.phase === 'download' ? 'Downloading' : 'Preparing'
    notice.textContent = data.loaded === data.total ? '' : `${verb} the voice: ${(data.loaded / 1e6).toFixed(0)} MB`
  }
  // What was on its way when Stop was pressed is dropped.
  if (!playback || data.id !== playback.id) return
  if (data.type === 'chunk') play(playback, data)
  if (data.type === 'end') playback.state = 'ended'
  if (data.type === 'error') {
    stop()
    notice.textContent = data.message
  }
}

speakButton.addEventListener('click', speak)
stopButton.addEventListener('click', stop)
// Animation frames stop in a hidden window, and the speech should not.
setInterval(tick, TICK_MILLISECONDS)
window.addEventListener('message', ({ source, data, ports }) => {
  if (source !== window || data !== 'speaker') return
  speaker = ports[0]
  speaker.onmessage = receive
})
