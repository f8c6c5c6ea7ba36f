'use strict'
// Opens the window and starts the speaker, then joins the two with a port. No audio passes through this process.

const path = require('node:path')
const { BrowserWindow, MessageChannelMain, app, dialog, utilityProcess } = require('electron')

app.whenReady().then(() => {
  const speaker = utilityProcess.fork(path.join(__dirname, 'speaker.js'), [], { serviceName: 'Speaker' })
  const window = new BrowserWindow({
    width: 820,
    height: 620,
    webPreferences: { preload: path.join(__dirname, 'preload.js') },
  })
  speaker.on('exit', (status) => {
    if (!window.isDestroyed()) dialog.showErrorBox('The speaker has stopped', `Its exit status was ${status}.`)
  })
  // The page never names a file: the user does, here.
  speaker.on('message', async () => {
    const filters = Object.entries({ MP3: 'mp3', AAC: 'm4a', Opus: 'opus', FLAC: 'flac', WAV: 'wav' }).map(
      ([name, extension]) => ({ name, extensions: [extension] }),
    )
    const { filePath } = await dialog.showSaveDialog(window, { defaultPath: 'speech.mp3', filters })
    speaker.postMessage({ filePath })
  })
  // After a reload too.
  window.webContents.on('did-finish-load', () => {
    const { port1, port2 } = new MessageChannelMain()
    speaker.postMessage('page', [port1])
    window.webContents.postMessage('speaker', undefined, [port2])
  })
  window.loadFile('index.html')
})

app.on('window-all-closed', () => app.quit())
