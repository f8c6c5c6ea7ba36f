'use strict'
// node-llama-cpp, which brings a ggml of its own into the same process.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { miniature, runHost } = require('./engines')
const { installNpmTool } = require('./npm-tools')

const VERSION = '3.21.1'
const [WIDTH, ALIGNMENT] = [64, 32]
const TOKENS = ['<unk>', '<s>', '</s>', ...Array.from({ length: 256 }, (_, byte) => byteToken(byte))]

function byteToken(byte) {
  return `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`
}

/** A GGUF file of a Llama with one layer of irregular weights. */
function tinyLlama() {
  const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer)
  const u64 = (value) => Buffer.concat([u32(value), u32(0)])
  const text = (value) => Buffer.concat([u64(value.length), Buffer.from(value)])
  // Each value starts with the number of its type.
  const [count, string] = [(value) => [u32(4), u32(value)], (value) => [u32(8), text(value)]]
  const settings = Object.entries({
    'general.architecture': string('llama'),
    'llama.block_count': count(1),
    'llama.context_length': count(256),
    'llama.embedding_length': count(WIDTH),
    'llama.feed_forward_length': count(WIDTH),
    'llama.attention.head_count': count(1),
    'llama.attention.layer_norm_rms_epsilon': [u32(6), Buffer.from(Float32Array.of(1e-5).buffer)],
    'tokenizer.ggml.model': string('llama'),
    'tokenizer.ggml.tokens': [u32(9), u32(8), u64(TOKENS.length), ...TOKENS.map(text)],
  })
  const matrices = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down']
  const tensors = [
    ...['token_embd', 'output'].map((name) => [name, [WIDTH, TOKENS.length]]),
    ...['output_norm', 'blk.0.attn_norm', 'blk.0.ffn_norm'].map((name) => [name, [WIDTH]]),
    ...matrices.map((name) => [`blk.0.${name}`, [WIDTH, WIDTH]]),
  ]
  const parts = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(settings.length)]
  for (const [key, value] of settings) parts.push(text(key), ...value)
  let length = 0
  for (const [name, shape] of tensors) {
    parts.push(text(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(4 * length))
    length += shape.reduce((product, axis) => product * axis)
  }
  const header = Buffer.concat(parts)
  const weights = Float32Array.from({ length }, (_, index) => 0.3 * Math.sin(0.731 * index * index))
  return Buffer.concat([header, Buffer.alloc(-header.length & (ALIGNMENT - 1)), Buffer.from(weights.buffer)])
}

/**
 * Runs the package in `project` beside node-llama-cpp, with its CPU backend for `target` in its own naming. In either order of loading,
 * both libraries must give what each gives in a process of its own.
 */
async function assertWorksBesideLlama(node, project, target) {
  const modules = await installNpmTool('node-llama-cpp', VERSION, { [`@node-llama-cpp/${target}`]: VERSION })
  fs.writeFileSync(path.join(project, 'llama.gguf'), tinyLlama())
  fs.copyFileSync((await miniature()).gguf, path.join(project, 'voice.gguf'))
  const run = (order) => runHost(node, 'beside-llama', [order, 'voice.gguf', 'llama.gguf', modules], { cwd: project })

  const apart = { ...(await run('speech')), ...(await run('tokens')) }
  assert.ok(apart.speech.some(Boolean) && new Set(apart.tokens).size > 1)
  assert.deepEqual(await run('speech,tokens'), apart)
  assert.deepEqual(await run('tokens,speech'), apart)
}

module.exports = { assertWorksBesideLlama }
