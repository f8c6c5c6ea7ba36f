// A control for each option that a model takes, made from the server's OpenAPI description.

import { byId, element } from './dom.mjs'

/**
 * @import { Model } from './api.mjs'
 * @typedef {Record<string, any>} Schema
 * @typedef {{ node: HTMLElement, read: () => unknown }} Control It reads `undefined` until the user has set it.
 */

/** The settings that show at first, and for sliders the part of their range that people use. @type {Schema} */
const PROMINENT = {
  language: undefined,
  speed: { min: '0.5', max: '2', step: '0.05', defaultValue: '1' },
  pitch: { min: '-12', max: '12', step: '1', defaultValue: '0' },
  volume: { min: '-20', max: '12', step: '1', defaultValue: '0' },
  exaggeration: undefined,
}
/** The first has a field beside the text, and the second is for text that comes in parts. */
const LEFT_OUT = ['instructions', 'flush_after']

/** @type {(title: string, schema: Schema, input: HTMLElement, read: () => unknown) => Control} */
function labelled(title, { description }, input, read) {
  const hint = element('small', { id: `hint-${title.replaceAll(' ', '-')}` }, description)
  input.setAttribute('aria-describedby', hint.id)
  const isBox = input instanceof HTMLInputElement && input.type === 'checkbox'
  const label = element('label', {}, ...(isBox ? [input, title] : [title, input]))
  return { node: element('div', {}, label, hint), read }
}

/** @type {(title: string, schema: Schema, range: Schema) => Control} */
function slider(title, { description }, range) {
  const input = element('input', { type: 'range', ...range, title: description, id: `slider-${title}` })
  const shown = element('output', { defaultValue: input.defaultValue, ariaHidden: 'true' })
  input.addEventListener('input', () => (shown.value = input.value))
  const node = element('label', { htmlFor: input.id }, element('span', {}, title, shown), input)
  return { node, read: () => (input.value === input.defaultValue ? undefined : input.valueAsNumber) }
}

/** @type {(name: string, schema: Schema, model: Model) => Control} */
function controlOf(name, declared, model) {
  const title = name[0].toUpperCase() + name.slice(1).replaceAll('_', ' ')
  const schema = { ...declared.anyOf?.[0], ...declared }
  const usual = String(schema.default ?? schema['x-default'] ?? '')
  if (PROMINENT[name]) return slider(title, schema, PROMINENT[name])
  if (name === 'language') {
    const select = element('select', {}, new Option('Automatic', ''), ...model.languages.map((tag) => new Option(tag)))
    return { node: element('label', {}, title, select), read: () => select.value || undefined }
  }
  if (schema.type === 'boolean') {
    const box = element('input', { type: 'checkbox', defaultChecked: usual === 'on' })
    return labelled(title, schema, box, () => (box.checked === box.defaultChecked ? undefined : box.checked))
  }
  if (schema.properties) {
    const parts = Object.keys(schema.properties).map((part) => ({
      part,
      ...controlOf(`${name}: ${part}`, schema.properties[part], model),
    }))
    const read = () => {
      const set = parts.map(({ part, read }) => [part, read()]).filter(([, value]) => value !== undefined)
      return set.length > 0 ? Object.fromEntries(set) : undefined
    }
    return { node: element('div', { className: 'group' }, ...parts.map(({ node }) => node)), read }
  }
  if (schema.type === 'object') {
    const lines = element('textarea', { rows: 2, placeholder: 'SQL = sequel' })
    const pairs = () => Array.from(lines.value.matchAll(/^ *(.+?) *= *(.+?) *$/gm), ([, word, sound]) => [word, sound])
    return labelled(title, schema, lines, () => (pairs().length > 0 ? Object.fromEntries(pairs()) : undefined))
  }
  const isNumber = schema.type !== 'string'
  const bounds = {
    type: 'number',
    min: schema.minimum,
    max: schema.maximum,
    step: schema.type === 'number' ? 'any' : '1',
  }
  const input = element('input', { ...(isNumber && bounds), placeholder: usual })
  return labelled(title, schema, input, () => (input.value === '' ? undefined : isNumber ? +input.value : input.value))
}

/**
 * Shows a model's controls.
 * @param {Model} model
 * @param {Record<string, Schema>} schemas By field.
 * @returns {() => Record<string, unknown>} Gives what the user has set.
 */
export function showControls(model, schemas) {
  const names = model.options.filter((name) => !LEFT_OUT.includes(name))
  const controls = names
    .filter((name) => name !== 'language' || model.languages.length > 1)
    .map((name) => ({ name, ...controlOf(name, schemas[name], model) }))
  const nodes = (/** @type {boolean} */ isProminent) =>
    controls.filter(({ name }) => name in PROMINENT === isProminent).map(({ node }) => node)
  byId('controls', HTMLElement).replaceChildren(...nodes(true))
  byId('more-controls', HTMLElement).replaceChildren(...nodes(false))

  const [instructions, isDesigned] = [byId('instructions', HTMLInputElement), model.options.includes('instructions')]
  byId('design', HTMLElement).hidden = !isDesigned
  return () => ({
    ...Object.fromEntries(controls.map(({ name, read }) => [name, read()])),
    instructions: (isDesigned && instructions.value) || undefined,
  })
}
