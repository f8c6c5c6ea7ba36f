'use strict'
// Compares a pronunciation in Kokoro's symbols with a reference in IPA, whose conventions differ.

/** Pairs of IPA symbols that Kokoro writes as one, and symbols that differ only in convention. */
const SAME = Object.entries({
  ...{ eɪ: 'A', aɪ: 'I', oʊ: 'O', Q: 'O', aʊ: 'W', ɔɪ: 'Y', dʒ: 'ʤ', tʃ: 'ʧ' },
  ...{ ɚ: 'əɹ', ɜː: 'əɹ', ɜ: 'ə', ᵊ: 'ə', ᵻ: 'ə', ɐ: 'ə', T: 't', a: 'æ', ɒ: 'ɑ', ɹɹ: 'ɹ' },
})
const VOWEL = /[AIOWYiuæɑɔəɛɪʊʌ]/

/**
 * @param {string} written
 * @returns {{ sounds: string[], stress: number }} `stress` counts the vowels before the main stress.
 */
function parse(written) {
  const plain = SAME.reduce((text, [from, to]) => text.replaceAll(from, to), written.replaceAll("'", 'ˈ'))
  const [before, after = ''] = plain.replace(/[ːˌ\d ]/g, '').split('ˈ')
  const stress = [...before].filter((symbol) => VOWEL.test(symbol)).length
  // Dictionaries choose freely between the weak vowels.
  const weak = (/** @type {string} */ text) => text.replaceAll('ɪ', 'ə')
  const stressed = after.search(VOWEL) + 1
  return { sounds: [...(weak(before) + after.slice(0, stressed) + weak(after.slice(stressed)))], stress }
}

/**
 * Edits from one to the other, of which a vowel for a vowel counts half, and a moved stress as one.
 * @param {string} said
 * @param {string} reference
 */
function distance(said, reference) {
  const [left, right] = [parse(said), parse(reference)]
  let row = Array.from({ length: right.sounds.length + 1 }, (_, index) => index)
  for (const own of left.sounds) {
    const next = [row[0] + 1]
    for (const [index, other] of right.sounds.entries()) {
      const change = own === other ? 0 : VOWEL.test(own) && VOWEL.test(other) ? 0.5 : 1
      next.push(Math.min(row[index] + change, row[index + 1] + 1, next[index] + 1))
    }
    row = next
  }
  return row[right.sounds.length] + Number(left.stress !== right.stress)
}

module.exports = { distance }
