// The text: hearing it with its words marked, and seeing how it is read.

import { call, callJson, eventsOf } from './api.mjs'
import { byId, element, offer, reporting } from './dom.mjs'
import { Player } from './player.mjs'

/**
 * @typedef {{ from: number, to: number, start: number }} Span A place in the text, and when it is said.
 * @typedef {{ text: string, file: Blob }} Heard
 * @typedef {() => { model: import('./api.mjs').Model, fields: Record<string, unknown> }} Choices
 */

const [form, text] = [byId('speech', HTMLFormElement), byId('text', HTMLTextAreaElement)]
const [mirror, status, warnings] = ['mirror', 'status', 'warnings'].map((id) => byId(id, HTMLElement))
const [download, subtitles] = ['download', 'subtitles'].map((id) => byId(id, HTMLAnchorElement))
const TICK_MILLISECONDS = 25

/** @param {Span} [span] */
function highlight(span) {
  const { from = 0, to = 0 } = span ?? {}
  const mark = span ? element('mark', {}, text.value.slice(from, to)) : ''
  // A last line that is empty would have no height.
  mirror.replaceChildren(text.value.slice(0, from), mark, `${text.value.slice(to)} `)
}

/** @param {string[]} list */
const showWarnings = (list) => warnings.replaceChildren(...[...new Set(list)].map((item) => element('li', {}, item)))

/**
 * @param {ReturnType<Choices>} choices
 * @param {AbortSignal} signal
 * @param {(heard: Heard) => void} onHeard
 */
async function speak({ model, fields }, signal, onHeard) {
  const [input, began, player] = [text.value, performance.now(), new Player(model.sample_rate)]
  /** @type {Span[]} */
  const spans = []
  /** @type {Span | undefined} */
  let marked
  let [place, firstAudio, isWhole] = [0, 0, false]
  const end = () => (clearInterval(ticker), player.stop(), highlight())
  const ticker = setInterval(() => {
    const { position } = player
    if (isWhole && player.hasCaughtUp) return end()
    const span = text.value === input ? spans.findLast(({ start }) => start <= position) : undefined
    if (span !== marked) highlight((marked = span))
  }, TICK_MILLISECONDS)
  signal.addEventListener('abort', end)
  for (const link of [download, subtitles]) offer(link, undefined)
  showWarnings([])

  try {
    const delivery = { response_format: 'wav', stream_format: 'sse', timestamps: true, subtitles: 'srt' }
    const response = await call('v1/audio/speech', { body: { ...fields, ...delivery, input }, signal })
    for await (const event of eventsOf(response)) {
      signal.throwIfAborted()
      if (event.type === 'speech.audio.delta') {
        firstAudio ||= performance.now() - began
        player.add(event.audio)
      } else if (event.type === 'speech.audio.timestamps') {
        // A model without word times has its sentences marked.
        const sentence = { from: place, to: place + event.text.trimEnd().length, start: event.captions[0]?.start }
        spans.push(...(event.words.length > 0 ? event.words : event.captions.length > 0 ? [sentence] : []))
        place += event.text.length
      } else {
        const [file, seconds] = [player.toFile(), (performance.now() - began) / 1000]
        isWhole = true
        offer(download, file)
        offer(subtitles, new Blob([event.subtitles], { type: 'application/x-subrip' }))
        showWarnings(event.warnings)
        onHeard({ text: input, file })
        const times = `made in ${seconds.toFixed(2)} s. The first audio came after ${Math.round(firstAudio)} ms`
        return `${event.duration.toFixed(1)} s of speech, ${times}.`
      }
    }
    throw new TypeError('The answer has no end')
  } catch (error) {
    if (!signal.aborted) end()
    throw error
  }
}

/** @param {ReturnType<Choices>} choices */
async function preview({ fields }) {
  /** @type {{ pieces: Record<string, any>[], warnings: string[] }} */
  const { pieces, warnings } = await callJson('v1/audio/preview', { body: { ...fields, input: text.value } })
  const items = pieces.map(({ spoken, phonemes, letters, language, pause }) => {
    const facts = [phonemes || (letters !== spoken && letters), language, pause > 0 && `${pause.toFixed(2)} s pause`]
    const details = element('p', { className: 'hint' }, facts.filter(Boolean).join(' · '))
    return element('li', {}, element('p', { dir: 'auto' }, spoken), details)
  })
  byId('pieces', HTMLElement).replaceChildren(...items)
  byId('preview', HTMLElement).hidden = false
  showWarnings([...warnings, ...pieces.flatMap((piece) => piece.warnings)])
  return `The text is read in ${pieces.length} ${pieces.length === 1 ? 'piece' : 'pieces'}.`
}

/**
 * @param {Choices} choices
 * @param {(heard: Heard) => void} onHeard
 */
export function setUpSpeaking(choices, onHeard) {
  /** @type {AbortController | undefined} */
  let speaking
  function stop() {
    if (speaking) status.textContent = 'Stopped.'
    speaking?.abort()
    speaking = undefined
  }
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    stop()
    const { signal } = (speaking = new AbortController())
    void reporting(status, 'Speaking…', () => speak(choices(), signal, onHeard))
  })
  byId('stop', HTMLElement).addEventListener('click', stop)
  byId('show-preview', HTMLElement).addEventListener('click', () => reporting(status, '', () => preview(choices())))
  document.addEventListener('keydown', (event) => {
    if (event.isComposing) return
    if (event.key === 'Escape') stop()
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) (event.preventDefault(), form.requestSubmit())
  })
  text.addEventListener('input', () => highlight())
  highlight()
}
