'use strict'

const js = require('@eslint/js')
const globals = require('globals')

module.exports = [
  { ignores: ['target', 'fuzz/target', 'prebuilds', '.venv*'] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, Bare: 'readonly' } },
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
  {
    files: ['examples/electron/{page,preload}.js', 'lib/server/studio/*.mjs', '__test__/{electron,studio}.test.js'],
    languageOptions: { globals: globals.browser },
  },
]
