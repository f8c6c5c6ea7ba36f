'use strict'
// All that the server takes from other packages. `npm run package` bundles them into this file, so that an install has
// no dependencies, and holds only the parts that are used.

const { getRequestListener } = require('@hono/node-server')
const { Hono } = require('hono')
const { Counter, Gauge, Histogram, Registry } = require('prom-client')
const { WebSocketServer } = require('ws')

module.exports = { Counter, Gauge, Histogram, Hono, Registry, WebSocketServer, getRequestListener }
