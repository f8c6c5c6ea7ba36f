//! The text encoder: a transformer with relative positions and convolutional feed-forward layers.

use super::Config;
use crate::{
    Result,
    nn::{
        Activation, Conv1d, ConvSpec, Fusion, LayerNorm, Linear,
        attention::{AttentionOptions, RelativePositions, attend, split_heads},
    },
    runtime::{Tensor, Weight},
    weights::Loader,
};

pub const NORM_EPSILON: f32 = 1e-5;

pub struct TextEncoder {
    /// `[hidden, symbols]`, already scaled.
    embedding: Weight,
    layers: Vec<Layer>,
    prior: Linear,
}

struct Layer {
    heads: usize,
    queries_keys_values: Linear,
    relative: RelativePositions,
    output: Linear,
    attention_norm: LayerNorm,
    expand: Conv1d,
    contract: Conv1d,
    feed_forward_norm: LayerNorm,
}

impl TextEncoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let hidden = config.hidden;
        let heads = loader.size("piper.encoder.head_count")?;
        let (inner, taps) = (loader.size("piper.encoder.feed_forward_length")?, loader.size("piper.encoder.taps")?);
        let layer = |loader: &Loader, _| {
            // Direct, because these are a third of the weights but a fifteenth of the work.
            let convolution =
                |name, inputs, outputs| Conv1d::load(&loader.at(name), ConvSpec::new(inputs, outputs, taps).direct());
            Ok(Layer {
                heads,
                queries_keys_values: Linear::load(&loader.at("qkv"), hidden, 3 * hidden)?,
                relative: RelativePositions::load(loader, ["relative_keys", "relative_values"], hidden / heads)?,
                output: Linear::load(&loader.at("output"), hidden, hidden)?,
                attention_norm: LayerNorm::load(&loader.at("attention_norm"), hidden, NORM_EPSILON)?,
                expand: convolution("expand", hidden, inner)?,
                contract: convolution("contract", inner, hidden)?,
                feed_forward_norm: LayerNorm::load(&loader.at("feed_forward_norm"), hidden, NORM_EPSILON)?,
            })
        };
        Ok(Self {
            embedding: loader.floats("embedding", &[hidden, loader.shape("embedding")?[1]])?,
            layers: loader.each("layers", loader.size("piper.encoder.block_count")?, layer)?,
            prior: Linear::load(&loader.at("prior"), hidden, 2 * config.latent)?,
        })
    }

    /// From `[tokens]` to the hidden rows, and the prior's means and log deviations, `[2 * latent, tokens]`.
    pub fn apply<'g>(&self, ids: Tensor<'g>) -> [Tensor<'g>; 2] {
        let embedded = ids.graph().weight(&self.embedding).rows_at(ids);
        let hidden = self.layers.iter().fold(embedded, |x, layer| layer.apply(x));
        [hidden, self.prior.apply(hidden)]
    }
}

impl Layer {
    fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let heads = self.queries_keys_values.apply(x).split(0).map(|part| split_heads(part, self.heads));
        let attended = attend(heads, AttentionOptions { relative: Some(&self.relative), ..Default::default() });
        let x = self.attention_norm.apply(self.output.fused(attended, Fusion::residual(x))).end_block();
        let inner = self.expand.fused(x, Fusion::after(Activation::RELU));
        self.feed_forward_norm.apply(self.contract.fused(inner, Fusion::residual(x))).end_block()
    }
}
