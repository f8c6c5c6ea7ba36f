'use strict'
// Hands the speaker's port on to the page, which has no other access to Electron or Node.

const { ipcRenderer } = require('electron')

ipcRenderer.on('speaker', (event) => window.postMessage('speaker', '*', event.ports))
