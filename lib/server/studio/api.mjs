// Calls to the server. Paths are relative, so that the page also works under a proxy's prefix.

/**
 * @typedef {{ id: string, sample_rate: number, languages: string[], license: string, options: string[], clones: boolean, converts: boolean }} Model
 * @typedef {{ id: string, name: string, model: string, cloned: boolean }} Voice
 */

const KEY = 'breeze-tts key'

/** @param {string} key It is kept until the tab closes. */
export const setKey = (key) => sessionStorage.setItem(KEY, key)

/**
 * @param {string} path
 * @param {{ method?: string, body?: FormData | object, signal?: AbortSignal }} [request]
 */
export async function call(path, { body, method = body ? 'POST' : 'GET', signal } = {}) {
  const key = sessionStorage.getItem(KEY)
  const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {})
  const isJson = body !== undefined && !(body instanceof FormData)
  if (isJson) headers.set('Content-Type', 'application/json')
  const response = await fetch(path, { method, headers, signal, body: isJson ? JSON.stringify(body) : body })
  if (response.ok) return response
  const { error } = await response.json().catch(() => ({}))
  throw Object.assign(new Error(error?.message ?? `The server answered ${response.status}`), { code: error?.code })
}

/** @type {(...request: Parameters<typeof call>) => Promise<any>} */
export const callJson = async (...request) => (await call(...request)).json()

/**
 * @param {Response} response Of server-sent events, each one line of JSON.
 * @returns {AsyncGenerator<any>}
 */
export async function* eventsOf(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ''
  for (let read; (read = await reader?.read())?.value !== undefined;) {
    const events = (rest + read?.value).split('\n\n')
    rest = events.pop() ?? ''
    for (const event of events) yield JSON.parse(event.slice('data: '.length))
  }
}
