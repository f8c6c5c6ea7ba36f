'use strict'
// The kinds of text that people bring, for `npm run wer -- --inputs`. A recogniser writes "$9.05" for any fair reading of
// it, so this shows that they are understood; the tests in src/text check the exact words and phonemes.

const { SENTENCES } = require('./listening')

/**
 * @param {string} name
 * @param {string} text
 * @param {string} expected With square brackets around each phrase that the kind is about, which must be heard.
 *   A bar parts two ways to write one phrase.
 * @param {Partial<import('./listening').Clip>} [rest]
 * @returns {import('./listening').Clip}
 */
function clip(name, text, expected, rest) {
  const required = [...expected.matchAll(/\[(.*?)\]/g)].map((match) => match[1].split('|'))
  return { name, text, expected: expected.replace(/\[|(\|.*?)?\]/g, ''), required, ...rest }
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
  clip(
    'subtraction',
    'What is 10 - 4? The profit is $900 − $250 = $650. Read pages 10 - 14.',
    'What is [ten minus four]? The profit is nine hundred dollars [minus two hundred fifty dollars] equals six hundred fifty dollars. Read pages [ten to fourteen].',
  ),
  clip(
    'algebra',
    'Solve 3x - 2 = 10. Then y = -x and n - 1 is even. It runs 3x faster.',
    'Solve 3x [minus two] equals ten. Then y equals [minus x] and n [minus one] is even. It runs [three times faster].',
  ),
  clip(
    'products, powers',
    'We know that 2**8 is 256. Buy 4 boxes * $15, or (2 + 3) * 7.',
    'We know that two [to the power of eight] is two hundred fifty-six. Buy four boxes [times fifteen dollars], or two plus three [times seven].',
  ),
  clip(
    'LaTeX',
    'So $n = 5$. We take \\(\\frac{1}{2}\\) of it, and $\\sqrt{16} \\leq 2 \\cdot 3$.',
    'So n [equals five]. We take [one half] of it, and [the square root of sixteen] [less than or equal to] two [times three].',
  ),
  clip(
    'fractions',
    'Pi is close to 22/7. They sold 1/4th of the land.',
    'Pi is close to [twenty-two over seven]. They sold [one fourth|1/4th|1/4] of the land.',
  ),
  clip(
    'names',
    'Simon met Margaret and Sean. They flew to Puerto Rico with Juan. The Xbox needs WiFi.',
    '[Simon] met [Margaret] and [Sean]. They flew to [Puerto Rico] with [Juan]. The [Xbox] needs [Wi-Fi].',
  ),
  clip(
    'lines',
    'Shopping list\nMilk\nEggs\n\nName: Anna\nAge: 31',
    '[Shopping list]. Milk. Eggs. Name: Anna. Age: [thirty-one].',
  ),
  clip(
    'lettered lists',
    'Choose a city.\nA. Paris\nB. London\n\nI. Introduction\nII. Methods',
    'Choose a city. [A, Paris]. [B, London]. [One, Introduction]. [Two, Methods].',
  ),
  clip('numeral as a heading', 'It ended.\n\n# III\n\nThe house was dark.', 'It ended. [Three]. The house was dark.'),
  clip(
    'codes',
    'Your verification code is 482913. My PIN is 4821, card ending in 8876.',
    'Your verification code is [482913]. My PIN is [4821], card ending in [8876].',
  ),
  clip('amounts', 'The population is 1250300.', 'The population is [1,250,300].'),
  clip('telephones', 'To order roses, call 1-800-FLOWERS.', 'To order roses, call [1-800-Flowers].'),
  clip(
    'durations',
    'It took 5m 30s. She ran it in 2:03:59.',
    'It took [five minutes thirty seconds]. She ran it in [two hours three minutes and fifty-nine seconds].',
  ),
  clip('price ranges', 'Lunch costs $4.50-$6.75.', 'Lunch costs [$4.50 to $6.75].'),
  clip(
    'dates',
    'It opened on Jan-15-2020 and closed on jan. 16.',
    'It opened on [January 15th, 2020|January 15, 2020] and closed on [January 16th|January 16].',
  ),
  clip(
    'street addresses, marks',
    'The shop on 5th Ave in Austin, TX sells a 27" screen and a table 8\' long.',
    'The shop on [Fifth Avenue] in [Austin, Texas] sells a [twenty-seven inch] screen and a table [eight feet] long.',
  ),
  clip(
    'broken words',
    'It was a hard deci-\nsion for a well-\nknown writer.',
    'It was a hard [decision] for a [well-known] writer.',
  ),
  clip(
    'citations',
    'Prices rose last spring [1]. They fell[^2] in May.',
    'Prices rose last [spring. They fell in May].',
  ),
  clip(
    'markup',
    '<think>Let me see.</think><style>p { color: red }</style><p>The table <!-- draft -->costs ~~$50~~ &pound;30.</p>',
    '[The table costs thirty pounds].',
    { streamed: true },
  ),
  clip(
    'SSML',
    '<speak><s>Welcome to the <sub alias="World Wide Web">WWW</sub></s><s>You are <say-as interpret-as="ordinal">3</say-as> in line</s>' +
      '<s><prosody rate="slow">Please wait</prosody> for <phoneme ph="ˈdʒɛnɪfər">Qx7</phoneme></s></speak>',
    'Welcome to the [World Wide Web]. You are [third] in line. [Please wait] for [Jennifer].',
    { streamed: true },
  ),
  clip('drawn-out words', 'Yesss, that was sooo goood.', '[Yes], that was [so good].'),
  clip(
    'homographs',
    'The claim was deemed invalid. These are laws that affect trade.',
    'The claim was deemed [invalid]. These are laws that [affect] trade.',
  ),
  { name: 'long text', text: longText, ending: ENDING },
  { name: 'no punctuation', text: unpunctuated, ending: ENDING },
]

module.exports = { SPOKEN_INPUTS }
