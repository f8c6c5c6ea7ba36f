// Elements are only ever given text, never markup.

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id)
  if (found instanceof kind) return found
  throw new Error(`The page has no ${id}`)
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children)
  return made
}

/**
 * @param {HTMLAnchorElement} link
 * @param {Blob | undefined} file Without one, the link is hidden.
 */
export function offer(link, file) {
  URL.revokeObjectURL(link.href)
  link.hidden = !file
  if (file) link.href = URL.createObjectURL(file)
}

/**
 * Shows how a task goes. One that was stopped shows nothing, since whatever stopped it does.
 * @param {HTMLElement} status
 * @param {string} meanwhile
 * @param {() => Promise<string>} task Gives what to show at its end.
 */
export async function reporting(status, meanwhile, task) {
  status.classList.remove('failed')
  status.textContent = meanwhile
  try {
    status.textContent = await task()
  } catch (error) {
    if (Object(error).name === 'AbortError') return
    status.classList.add('failed')
    status.textContent = error instanceof TypeError ? 'The connection to the server broke.' : Object(error).message
  }
}
