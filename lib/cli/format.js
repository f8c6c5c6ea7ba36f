'use strict'
// Figures and tables for people.

/**
 * @param {number} amount
 * @param {string[]} units Each a thousand times the one before.
 */
function scaled(amount, units) {
  let power = 0
  while (amount >= 999.95 * 1000 ** power && power < units.length - 1) power++
  return `${(amount / 1000 ** power).toFixed(power && 1)}${units[power]}`
}

/** @param {number} amount */
function bytes(amount) {
  return scaled(amount, [' B', ' kB', ' MB', ' GB', ' TB'])
}

/** @param {number} amount */
function count(amount) {
  return scaled(amount, ['', ' k', ' M', ' B'])
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`
  const whole = Math.round(seconds)
  const minutes = Math.floor(whole / 60)
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

/**
 * Aligned columns. Those that hold figures are set to the right.
 * @param {string[][]} rows
 */
function table(rows) {
  const columns = (rows[0] ?? []).map((_, column) => ({
    width: rows.reduce((widest, row) => Math.max(widest, row[column].length), 0),
    figures: rows.length > 1 && rows.slice(1).every((row) => /^(\d|$)/.test(row[column])),
  }))
  const pad = (/** @type {string} */ cell, /** @type {number} */ column) =>
    cell[columns[column].figures ? 'padStart' : 'padEnd'](columns[column].width)
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n')
}

module.exports = { bytes, count, duration, table }
