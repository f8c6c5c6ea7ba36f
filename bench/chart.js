'use strict'
// A horizontal bar chart as SVG: groups of labelled rows, with a panel of bars for each quantity.

/**
 * @typedef {object} Panel One quantity. Its bars start at zero, and each shows its value.
 * @property {string} title
 * @property {(value: number) => string} format
 *
 * @typedef {object} Row
 * @property {string} label
 * @property {(number | undefined)[][]} values By panel, then by series. A missing value has no bar.
 *
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} [note] Small print, such as the hardware.
 * @property {string[]} series Their names, for the legend. The first stands out; there are colours for four.
 * @property {Panel[]} panels
 * @property {{ title?: string, rows: Row[] }[]} groups
 * @property {boolean} [scalesEachGroup] For groups whose sizes are far apart.
 */

const COLOURS = ['#1f6fb2', '#b4bfca', '#e08a2c', '#4c9a6a']
const STYLES = {
  title: 'font-size="16" font-weight="600"',
  heading: 'font-weight="600"',
  label: '',
  small: 'font-size="11" fill="#57606a"',
}
// In pixels.
const WIDTH = 820
const MARGIN = 16
const LINE = 22
const BAR = 12
const ROW_GAP = 7
const GAP = 6
/** Generous, since the font is the reader's. */
const CHARACTER = 7.5
const SMALL_CHARACTER = 6.4

/** @param {string} content */
const escaped = (content) => content.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)

/** @param {string[]} texts */
const longest = (texts) => Math.max(0, ...texts.map((content) => content.length))

/**
 * @param {number} x
 * @param {number} middle Of its height.
 * @param {string} content
 * @param {keyof STYLES} style
 */
function text(x, middle, content, style) {
  return `<text x="${x.toFixed(1)}" y="${(middle + 4).toFixed(1)}" ${STYLES[style]}>${escaped(content)}</text>`
}

/**
 * @param {number} x
 * @param {number} top
 * @param {number} width
 * @param {number} series
 */
function bar(x, top, width, series) {
  const fill = COLOURS[series % COLOURS.length]
  return `<rect x="${x.toFixed(1)}" y="${top}" width="${width.toFixed(1)}" height="${BAR - 1}" rx="1.5" fill="${fill}"/>`
}

/**
 * @param {string[]} series
 * @param {number} middle
 */
function legend(series, middle) {
  return series.flatMap((name, index) => {
    const x = series.slice(0, index).reduce((end, earlier) => end + earlier.length * CHARACTER + 3 * BAR, MARGIN)
    return [bar(x, middle - BAR / 2, BAR, index), text(x + BAR + GAP, middle, name, 'label')]
  })
}

/**
 * @param {Row[]} rows
 * @param {number} panel
 */
const valuesIn = (rows, panel) => rows.flatMap(({ values }) => values[panel] ?? []).flatMap((value) => value ?? [])

/**
 * @param {Chart} chart
 * @returns {string} An SVG document.
 */
function barChart({ title, note, series, panels, groups, scalesEachGroup }) {
  const allRows = groups.flatMap(({ rows }) => rows)
  const left = MARGIN + longest(allRows.map(({ label }) => label)) * CHARACTER + 2 * GAP
  const panelWidth = (WIDTH - MARGIN - left) / panels.length
  const barRoom = panels.map(
    ({ format }, panel) => panelWidth - longest(valuesIn(allRows, panel).map(format)) * SMALL_CHARACTER - 3 * GAP,
  )
  let y = MARGIN
  const nextLine = () => (y += LINE) - LINE / 2

  const parts = [text(MARGIN, nextLine(), title, 'title'), ...(series.length > 1 ? legend(series, nextLine()) : [])]
  const headings = nextLine()
  parts.push(...panels.map((panel, index) => text(left + index * panelWidth, headings, panel.title, 'heading')))
  for (const group of groups) {
    parts.push(`<path d="M${MARGIN} ${y + 0.5}H${WIDTH - MARGIN}" stroke="#d8dee4"/>`)
    y += GAP
    if (group.title) parts.push(text(MARGIN, nextLine(), group.title, 'heading'))
    const largest = panels.map((_, panel) => Math.max(...valuesIn(scalesEachGroup ? group.rows : allRows, panel)))
    for (const { label, values } of group.rows) {
      const height = BAR * Math.max(1, ...values.map((bars) => bars.length))
      parts.push(text(MARGIN, y + height / 2, label, 'label'))
      values.forEach((bars, panel) =>
        bars.forEach((value, index) => {
          if (value === undefined) return
          const [x, top] = [left + panel * panelWidth, y + (height - BAR * bars.length) / 2 + BAR * index]
          const width = Math.max(1, (value / largest[panel]) * barRoom[panel] || 0)
          parts.push(
            bar(x, top, width, index),
            text(x + width + GAP, top + BAR / 2, panels[panel].format(value), 'small'),
          )
        }),
      )
      y += height + ROW_GAP
    }
  }
  if (note) parts.push(text(MARGIN, nextLine(), note, 'small'))

  const size = `width="${WIDTH}" height="${y + GAP}"`
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} viewBox="0 0 ${WIDTH} ${y + GAP}" role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">`,
    `<title>${escaped(title)}</title>`,
    `<rect ${size} rx="6" fill="#fff"/>`,
    ...parts,
    '</svg>\n',
  ].join('\n')
}

module.exports = { barChart }
