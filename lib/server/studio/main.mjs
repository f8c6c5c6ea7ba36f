// Chooses the model and the voice, and looks after the library of voices.

import { call, callJson, setKey } from './api.mjs'
import { showControls } from './controls.mjs'
import { byId, offer, reporting } from './dom.mjs'
import { setUpSpeaking } from './speaking.mjs'

/**
 * @import { Model, Voice } from './api.mjs'
 * @import { Heard } from './speaking.mjs'
 */

const [modelList, voiceList] = ['model', 'voice'].map((id) => byId(id, HTMLSelectElement))
const part = (/** @type {string} */ id) => byId(id, HTMLElement)

/** @type {Model[]} */
let models = []
/** @type {Voice[]} */
let voices = []
/** @type {Record<string, object>} */
let schemas = {}
let readControls = () => ({})
/** @type {Heard | undefined} */
let heard

const model = () => models[modelList.selectedIndex]
const speaker = () => ({ model: model().id, voice: voiceList.value })

/**
 * @param {string} id Of a form, whose status is `ID-status`.
 * @param {string} meanwhile
 * @param {(data: FormData, button: HTMLElement | null) => Promise<string>} task
 */
function onSubmit(id, meanwhile, task) {
  const form = byId(id, HTMLFormElement)
  form.addEventListener('submit', async (event) => {
    event.preventDefault()
    if (form.ariaBusy) return
    form.ariaBusy = 'true'
    await reporting(part(`${id}-status`), meanwhile, () => task(new FormData(form), event.submitter))
    form.ariaBusy = null
  })
}

function showVoice() {
  part('remove').hidden = !voices.some(({ id, cloned }) => cloned && id === voiceList.value)
}

/** @param {string} [chosen] */
function showVoices(chosen) {
  const own = voices.filter((voice) => voice.model === model().id)
  const options = own.map(
    ({ id, name, cloned }) => new Option(cloned ? `${name} (cloned)` : name, id, false, id === chosen),
  )
  voiceList.replaceChildren(...options)
  showVoice()
}

async function fetchVoices() {
  voices = (await callJson('v1/audio/voices')).data
}

function showModel() {
  const { license, sample_rate: rate, clones, converts } = model()
  part('about').textContent = `${rate / 1000} kHz. Licence: ${license}`
  part('clone').hidden = !clones
  part('no-library').hidden = clones || !converts
  part('convert').hidden = !converts
  readControls = showControls(model(), schemas)
  showVoices()
}

async function start() {
  models = (await callJson('v1/models')).data
  schemas = (await callJson('openapi.json')).components.schemas.Reading.properties
  await fetchVoices()
  modelList.replaceChildren(...models.map(({ id }) => new Option(id, id)))
  showModel()
  part('sign-in').hidden = true
  part('studio').hidden = false
  part('text').focus()
  return ''
}

modelList.addEventListener('change', showModel)
voiceList.addEventListener('change', showVoice)
part('settings').addEventListener('submit', (event) => event.preventDefault())
setUpSpeaking(
  () => ({ model: model(), fields: { ...readControls(), ...speaker() } }),
  (speech) => ((heard = speech), (part('keep').hidden = false)),
)

onSubmit('sign-in', '', () => (setKey(byId('key', HTMLInputElement).value.trim()), start()))

onSubmit('clone', 'Cloning…', async (body, button) => {
  if (button === part('keep') && heard) {
    body.set('audio_sample', heard.file)
    body.set('text', heard.text)
  }
  if (!Object(body.get('audio_sample')).size) throw new Error('Choose a recording of the voice.')
  body.set('model', model().id)
  const { id, name } = await callJson('v1/audio/voices', { body })
  await fetchVoices()
  showVoices(id)
  return `${name} is now the chosen voice.`
})

onSubmit('convert', 'Converting…', async (body) => {
  for (const [name, value] of Object.entries({ ...speaker(), response_format: 'wav' })) body.set(name, value)
  const [link, player] = [byId('converted-file', HTMLAnchorElement), byId('converted', HTMLAudioElement)]
  offer(link, await (await call('v1/audio/conversions', { body })).blob())
  Object.assign(player, { src: link.href, hidden: false })
  return 'Converted.'
})

part('remove').addEventListener('click', () => {
  const { name = '' } = voices.find(({ id }) => id === voiceList.value) ?? {}
  if (!confirm(`Remove ${name} for good?`)) return
  void reporting(part('status'), '', async () => {
    await call(`v1/audio/voices/${encodeURIComponent(voiceList.value)}`, { method: 'DELETE' })
    await fetchVoices()
    showVoices()
    voiceList.focus()
    return `${name} was removed.`
  })
})

start().catch((error) => {
  part('sign-in').hidden = false
  part('key').focus()
  if (error.code !== 'invalid_api_key') part('sign-in-status').textContent = error.message
})
