//! The text encoder: a transformer with relative positions and convolutional feed-forward layers.

use breeze_error::Result;
use breeze_nn::{Linear, RelativeLayer, RelativeLayerSpec};
use breeze_runtime::{Tensor, Weight};
use breeze_weights::Loader;

use super::Config;

pub const NORM_EPSILON: f32 = 1e-5;

pub struct TextEncoder {
    /// `[hidden, symbols]`, already scaled.
    embedding: Weight,
    layers: Vec<RelativeLayer>,
    prior: Linear,
}

impl TextEncoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let hidden = config.hidden;
        let spec = RelativeLayerSpec {
            width: hidden,
            heads: loader.size("piper.encoder.head_count")?,
            inner: loader.size("piper.encoder.feed_forward_length")?,
            taps: loader.size("piper.encoder.taps")?,
            epsilon: NORM_EPSILON,
        };
        let layer = |loader: &Loader, _| RelativeLayer::load(loader, spec);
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
