'use strict'
// The kinds of text that people bring, for `npm run wer -- --inputs`. A recogniser writes "$9.05" for any fair reading of
// it, so this shows that they are understood; the tests in src/text check the exact words and phonemes.

const { SENTENCES } = require('./listening')

/**
 * @param {string} name
 * @param {string} text
 * @param {string} expected With square brackets around each phrase that the kind is about, which must be heard.
 * @param {Partial<import('./listening').Clip>} [rest]
 * @returns {import('./listening').Clip}
 */
function clip(name, text, expected, rest) {
  const required = [...expected.matchAll(/\[(.*?)\]/g)].map((match) => match[1])
  return { name, text, expected: expected.replace(/[[\]]/g, ''), required, ...rest }
}

const ENDING = 'The final word is watermelon.'
const longText = [...SENTENCES, ...SENTENCES.toReversed(), ENDING].join(' ')
const plainSentences = SENTENCES.filter((sentence) => !/\d/.test(sentence))
const unpunctuated = [...plainSentences, ...plainSentences.toReversed(), ENDING].join(' ').replace(/[.,?!]/g, '')

const SPOKEN_INPUTS = [
  clip(
    'money',
    'The rent went up 3.5% to $1,250, plus a $7.20 charge.',
    'The rent went up [three point five percent] to [one thousand two hundred fifty dollars], plus a [seven dollars and twenty cents] charge.',
  ),
  clip(
    'money',
    'They offered £40 for the lamp and €15 for the mirror.',
    'They offered [forty pounds] for the lamp and [fifteen euros] for the mirror.',
  ),
  clip(
    'titles, years',
    'Mr. Brown and Dr. Wilson Jr. moved to Baker St. in 1908.',
    '[Mister Brown] and [Doctor Wilson Junior] moved to [Baker Street] in [nineteen oh eight].',
  ),
  clip(
    'numerals',
    'Please read chapter IV before the lecture about World War II.',
    'Please read [chapter four] before the lecture about World War II.',
  ),
  clip(
    'dates, times',
    'The shop opens on Oct. 21st, 2019 at 9:30 in the morning.',
    'The shop opens on [October twenty-first], [twenty nineteen] at 9:30 in the morning.',
  ),
  clip(
    'units',
    'It was -8°C outside, and we carried 12 kg of food.',
    'It was [minus eight degrees Celsius] outside, and we carried [twelve kilograms] of food.',
  ),
  clip('digit strings', 'You can reach the office at 212 555-0147.', 'You can reach the office at [212-555-0147].'),
  clip('acronyms', 'The FBI and NATO both bought faster CPUs.', 'The [FBI] and [NATO] both bought faster [CPUs].'),
  clip('unknown words', 'We named the new robot Blimpton.', 'We named the new robot [Blimpton].'),
  clip(
    'heteronyms',
    'Please close the door, because the road is very close. They present a present every year.',
    'Please [close the door], because the road is [very close]. They [present a present] every year.',
  ),
  clip(
    'Markdown',
    '# Shopping\n\n1. Buy **fresh** bread\n2. Read the [recipe](https://example.com/a_b)\n\n> Keep `everything` _cold_',
    '[Shopping]. One. Buy [fresh bread]. Two. Read [the recipe]. Keep [everything cold].',
  ),
  clip(
    'addresses',
    'Visit https://example.com/help for more information.',
    'Visit [example.com slash help] for more information.',
    { streamed: true },
  ),
  clip(
    'control characters',
    '\ufeffThe garden\u0000 was full of yel\u200blow flowers \ud800 last spring.',
    'The [garden was full of yellow flowers last spring].',
  ),
  clip(
    'typed forms',
    '“We’re\u00a0going to the\r\ncafe\u0301 today,” she said. PLEASE BRING YOUR UMBRELLA.',
    "[We're going to the cafe today], she said. [Please bring your umbrella].",
  ),
  clip('another script', 'The sign said 欢迎光临 above the front door. 😀', '[The sign] said [above the front door].'),
  clip('unfinished stream', 'we will talk again tomorrow', '[we will talk again tomorrow]', { streamed: true }),
  clip('pauses', 'Take a deep breath <break time="1.5s"/> and begin.', 'Take a deep [breath and begin].'),
  clip('pronunciations', 'My friend Qx7 is waiting outside.', 'My friend [Jennifer] is waiting outside.', {
    options: { pronunciations: { Qx7: 'Jennifer' } },
  }),
  { name: 'long text', text: longText, ending: ENDING },
  { name: 'no punctuation', text: unpunctuated, ending: ENDING },
]

module.exports = { SPOKEN_INPUTS }
