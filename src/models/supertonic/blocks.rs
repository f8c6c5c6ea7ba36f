//! What several stages are made of. Inner widths come from the tensors' shapes.

use breeze_error::{Result, ensure};
use breeze_nn::{
    Activation, ConvSpec, DepthwiseConv1d, Fusion, LayerNorm, Linear, RelativeLayer, RelativeLayerSpec,
    attention::{AttentionOptions, attend},
};
use breeze_runtime::{Array, Tensor};
use breeze_weights::{FileTensor, Loader};

const NORM_EPSILON: f32 = 1e-6;

pub fn load_norm(loader: &Loader, width: usize) -> Result<LayerNorm> {
    LayerNorm::load(&loader.at("norm"), width, NORM_EPSILON)
}

/// The dense layer `name`, and how many outputs the file gives it.
pub fn load_dense(loader: &Loader, name: &str, inputs: usize) -> Result<(Linear, usize)> {
    let loader = loader.at(name);
    let outputs = loader.shape("weight")?[1];
    Ok((Linear::load_for_sequences(&loader, inputs, outputs)?, outputs))
}

/// A ConvNeXt block. Its scale per channel is folded into `contract`.
pub struct ConvNext {
    depthwise: DepthwiseConv1d,
    /// How many more rows the depthwise convolution reads than it writes.
    overhang: usize,
    norm: LayerNorm,
    expand: Linear,
    contract: Linear,
}

impl ConvNext {
    /// `name.0`, `name.1` and so on, one for each of the dilations that the metadata has under `key`.
    pub fn load_stack(loader: &Loader, name: &str, key: &str, width: usize) -> Result<Vec<Self>> {
        let dilations = loader.sizes(&format!("supertonic.{key}.dilations"))?;
        loader.each(name, dilations.len(), |loader, index| {
            let taps = loader.shape("depthwise.weight")?[0];
            let spec = ConvSpec::new(width, width, taps).dilation(dilations[index]);
            let (expand, inner) = load_dense(loader, "expand", width)?;
            Ok(Self {
                depthwise: DepthwiseConv1d::load(&loader.at("depthwise"), spec)?.repeating_edges(),
                overhang: (taps - 1) * dilations[index],
                norm: load_norm(loader, width)?,
                expand,
                contract: Linear::load_for_sequences(&loader.at("contract"), inner, width)?,
            })
        })
    }

    pub fn overhang(&self) -> usize {
        self.overhang
    }

    /// Centred on each row, with the first and last rows repeated beyond the ends.
    pub fn apply_stack<'g>(stack: &[Self], x: Tensor<'g>) -> Tensor<'g> {
        stack.iter().fold(x, |x, block| block.finish(x, block.depthwise.apply(x)))
    }

    /// `continued` is `x` after the [`Self::overhang`] rows that came before it.
    pub fn apply_causal<'g>(&self, x: Tensor<'g>, continued: Tensor<'g>) -> Tensor<'g> {
        self.finish(x, self.depthwise.padded(continued, [0, 0]))
    }

    fn finish<'g>(&self, x: Tensor<'g>, convolved: Tensor<'g>) -> Tensor<'g> {
        let inner = self.expand.fused(self.norm.apply(convolved), Fusion::after(Activation::Gelu));
        self.contract.fused(inner, Fusion::residual(x)).end_block()
    }
}

/// How the duration predictor and the text encoder each read characters.
pub struct Backbone {
    /// `[width, characters]`. It stays in the file, since a piece needs few of its thousands of rows.
    embedding: FileTensor,
    pub width: usize,
    convolutions: Vec<ConvNext>,
    layers: Vec<RelativeLayer>,
}

impl Backbone {
    pub fn load(loader: &Loader, stage: &str) -> Result<Self> {
        let [width, characters, ..] = loader.shape("embedding")?;
        let embedding = loader.tensor("embedding", &[width, characters])?;
        let layer = |loader: &Loader, _| {
            let head_size = loader.shape("relative_keys")?[0];
            ensure!(width.is_multiple_of(head_size), ModelInvalid, "heads of {head_size} do not divide {width}");
            let inner = loader.shape("expand.weight")?[1];
            let spec = RelativeLayerSpec { width, heads: width / head_size, inner, taps: 1, epsilon: NORM_EPSILON };
            RelativeLayer::load(loader, spec)
        };
        Ok(Self {
            embedding,
            width,
            convolutions: ConvNext::load_stack(loader, "convolutions", stage, width)?,
            layers: loader.each("layers", loader.size(&format!("supertonic.{stage}.block_count"))?, layer)?,
        })
    }

    pub fn embed(&self, ids: &[usize]) -> Result<Array> {
        Ok(Array::from_rows(self.width, self.embedding.rows(ids.iter().copied())?))
    }

    pub fn apply<'g>(&self, embedded: Tensor<'g>) -> Tensor<'g> {
        let x = ConvNext::apply_stack(&self.convolutions, embedded);
        x + self.layers.iter().fold(x, |x, layer| layer.apply(x))
    }
}

/// Attention to another sequence, whose keys and values are projected beforehand.
pub struct CrossAttention {
    query: Linear,
    output: Linear,
    /// Of the queries, keys and values.
    pub inner: usize,
    scale: f32,
}

impl CrossAttention {
    /// Scores are divided by the root of the other sequence's width, whatever the size of a head.
    pub fn load(loader: &Loader, width: usize, other_width: usize) -> Result<Self> {
        let (query, inner) = load_dense(loader, "query", width)?;
        let output = Linear::load_for_sequences(&loader.at("output"), inner, width)?;
        Ok(Self { query, output, inner, scale: (other_width as f32).sqrt().recip() })
    }

    pub fn queries<'g>(&self, x: Tensor<'g>, heads: usize) -> Tensor<'g> {
        self.query.apply(x).split_heads(heads)
    }

    /// The keys and values are `[inner, time, batch]`.
    pub fn apply<'g>(&self, queries: Tensor<'g>, keys_values: [Tensor<'g>; 2], residual: Tensor<'g>) -> Tensor<'g> {
        let [keys, values] = keys_values.map(|x| x.split_heads(queries.len(1)));
        let options = AttentionOptions { scale: Some(self.scale), ..Default::default() };
        self.output.fused(attend([queries, keys, values], options), Fusion::residual(residual))
    }

    /// The `index`th layer's channels, from a projection that serves all layers.
    pub fn share<'g>(&self, merged: Tensor<'g>, index: usize) -> Tensor<'g> {
        merged.slice(0, index * self.inner..(index + 1) * self.inner)
    }
}
