//! VITS's encoder layer: self-attention with relative positions, then two convolutions, each normalised after its
//! residual.

use breeze_error::Result;
use breeze_runtime::Tensor;
use breeze_weights::Loader;

use crate::{
    Activation, Conv1d, ConvSpec, Fusion, LayerNorm, Linear,
    attention::{AttentionOptions, RelativePositions, attend},
};

#[derive(Clone, Copy)]
pub struct RelativeLayerSpec {
    pub width: usize,
    pub heads: usize,
    /// The channels between the two convolutions.
    pub inner: usize,
    pub taps: usize,
    pub epsilon: f32,
}

pub struct RelativeLayer {
    heads: usize,
    queries_keys_values: Linear,
    relative: RelativePositions,
    output: Linear,
    attention_norm: LayerNorm,
    expand: Conv1d,
    contract: Conv1d,
    feed_forward_norm: LayerNorm,
}

impl RelativeLayer {
    pub fn load(loader: &Loader, spec: RelativeLayerSpec) -> Result<Self> {
        let RelativeLayerSpec { width, heads, inner, taps, epsilon } = spec;
        // Direct, because a text encoder has much of a model's weights but little of its work.
        let convolution =
            |name, inputs, outputs| Conv1d::load(&loader.at(name), ConvSpec::new(inputs, outputs, taps).direct());
        Ok(Self {
            heads,
            queries_keys_values: Linear::load(&loader.at("qkv"), width, 3 * width)?,
            relative: RelativePositions::load(loader, ["relative_keys", "relative_values"], width / heads)?,
            output: Linear::load(&loader.at("output"), width, width)?,
            attention_norm: LayerNorm::load(&loader.at("attention_norm"), width, epsilon)?,
            expand: convolution("expand", width, inner)?,
            contract: convolution("contract", inner, width)?,
            feed_forward_norm: LayerNorm::load(&loader.at("feed_forward_norm"), width, epsilon)?,
        })
    }

    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let heads = self.queries_keys_values.apply(x).split(0).map(|part| part.split_heads(self.heads));
        let attended = attend(heads, AttentionOptions { relative: Some(&self.relative), ..Default::default() });
        let x = self.attention_norm.apply(self.output.fused(attended, Fusion::residual(x))).end_block();
        let inner = self.expand.fused(x, Fusion::after(Activation::RELU));
        self.feed_forward_norm.apply(self.contract.fused(inner, Fusion::residual(x))).end_block()
    }
}
