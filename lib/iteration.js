'use strict'
// Reading and giving streams so that they can be left at once, even while one waits for something that never comes.

/**
 * @typedef {object} Reader
 * @property {() => IteratorResult<unknown> | Promise<{ done?: boolean, value?: unknown }>} next
 * @property {(isBusy: boolean) => unknown} close `isBusy` unless it has given a value and was not asked for the next.
 */

/** @param {unknown} value */
function isIterable(value) {
  const { [Symbol.asyncIterator]: iterateAsync, [Symbol.iterator]: iterate } = Object(value)
  return typeof (iterateAsync ?? iterate) === 'function'
}

/**
 * An iterator's `return` waits behind a `next` that is pending, and does nothing before the first. So streams are
 * closed by their own means.
 * @param {any} source
 * @returns {Reader}
 */
function readerOf(source) {
  if (typeof source.getReader === 'function') {
    const reader = source.getReader()
    const release = () => reader.releaseLock()
    const next = async () => {
      const result = await reader.read()
      if (result.done) release()
      return result
    }
    return { next, close: () => reader.cancel().finally(release) }
  }
  const iterator = (source[Symbol.asyncIterator] ?? source[Symbol.iterator]).call(source)
  return {
    next: () => iterator.next(),
    close(isBusy) {
      if (isBusy && typeof source.pipe === 'function') source.destroy?.()
      return iterator.return?.()
    },
  }
}

/**
 * Has a generator's `return` and `throw` call `close` first, which must end what a pending `next` waits for.
 * @template {AsyncGenerator<any, void, undefined>} Generator
 * @param {Generator} generator
 * @param {() => unknown} close
 */
function closingFirst(generator, close) {
  for (const name of /** @type {const} */ (['return', 'throw'])) {
    const method = generator[name]
    const leave = async (/** @type {any} */ value) => {
      const closed = close()
      return method.call(generator, value).finally(() => closed)
    }
    Object.defineProperty(generator, name, { value: leave, writable: true, configurable: true })
  }
  return generator
}

/**
 * A stream that fails when it is read, as one does whose fault shows only later.
 * @param {unknown} error
 * @returns {AsyncGenerator<never, void, undefined>}
 */
async function* failingStream(error) {
  yield Promise.reject(error)
}

module.exports = { closingFirst, failingStream, isIterable, readerOf }
