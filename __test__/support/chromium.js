'use strict'

const fs = require('node:fs')
const path = require('node:path')
const { chromium } = require('playwright-core')

const executablePath = process.env.PATH.split(path.delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => path.join(folder, name)))
  .find((file) => fs.existsSync(file))

const NEEDS_CHROMIUM = { skip: !executablePath && 'Chromium is not on the PATH' }
const launchChromium = () => chromium.launch({ executablePath })

module.exports = { NEEDS_CHROMIUM, launchChromium }
