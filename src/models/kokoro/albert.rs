//! ALBERT over the phonemes: one transformer layer, applied many times.

use breeze_error::{Result, ensure};
use breeze_nn::{
    Activation, Fusion, LayerNorm, Linear,
    attention::{AttentionOptions, attend},
};
use breeze_runtime::{Tensor, Weight};
use breeze_weights::Loader;

use super::config::Config;

const EPSILON: f32 = 1e-12;
/// Repeats cost no weights, so the file's size does not bound them.
const MOST_REPEATS: usize = 64;

pub struct Albert {
    /// `[embedding size, symbols]`
    symbols: Weight,
    /// `[embedding size, most tokens]`, with the embedding of the only token type added.
    positions: Weight,
    embedding_norm: LayerNorm,
    input: Linear,
    qkv: Linear,
    mix: Linear,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    feed_forward_norm: LayerNorm,
    output: Linear,
    heads: usize,
    repeats: usize,
}

impl Albert {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let ([embedding, symbols, ..], [width, inner, ..]) = (loader.shape("symbols")?, loader.shape("expand.weight")?);
        let repeats = loader.size("kokoro.albert.block_count")?;
        ensure!(repeats <= MOST_REPEATS, ModelInvalid, "its ALBERT has {repeats} layers");
        let linear = |name, inputs, outputs| Linear::load_for_sequences(&loader.at(name), inputs, outputs);
        let norm = |name, channels| LayerNorm::load(&loader.at(name), channels, EPSILON);
        Ok(Self {
            symbols: loader.weight("symbols", &[embedding, symbols])?,
            positions: loader.floats("positions", &[embedding, loader.shape("positions")?[1]])?,
            embedding_norm: norm("embedding_norm", embedding)?,
            input: linear("input", embedding, width)?,
            qkv: linear("qkv", width, 3 * width)?,
            mix: linear("mix", width, width)?,
            attention_norm: norm("attention_norm", width)?,
            expand: linear("expand", width, inner)?,
            contract: linear("contract", inner, width)?,
            feed_forward_norm: norm("feed_forward_norm", width)?,
            output: linear("output", width, config.hidden)?,
            heads: loader.size("kokoro.albert.head_count")?,
            repeats,
        })
    }

    /// From `[tokens]` to `[hidden, tokens]`.
    pub fn apply<'g>(&self, ids: Tensor<'g>) -> Tensor<'g> {
        let graph = ids.graph();
        let embedded = graph.weight(&self.symbols).rows_at(ids) + graph.weight(&self.positions).slice(1, 0..ids.len(0));
        let mut x = self.input.apply(self.embedding_norm.apply(embedded));
        for _ in 0..self.repeats {
            let heads = self.qkv.apply(x).split(0).map(|part| part.split_heads(self.heads));
            let attended = attend(heads, AttentionOptions::default());
            x = self.attention_norm.apply(self.mix.fused(attended, Fusion::residual(x))).end_block();
            let expanded = self.expand.fused(x, Fusion::after(Activation::GeluTanh));
            x = self.feed_forward_norm.apply(self.contract.fused(expanded, Fusion::residual(x))).end_block();
        }
        self.output.apply(x)
    }
}
