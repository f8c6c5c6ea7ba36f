//! Sums up a voice's speech tokens in a fixed number of rows.

use breeze_error::Result;
use breeze_nn::{
    Fusion, LayerNorm, Linear,
    attention::{AttentionOptions, attend},
};
use breeze_runtime::{Tensor, Weight};
use breeze_weights::Loader;

use super::config::EPSILON;

pub const QUERIES: usize = 32;
const HEADS: usize = 4;

pub struct Perceiver {
    /// `[width, QUERIES]`
    queries: Weight,
    norm: LayerNorm,
    /// Of the queries, the keys and the values.
    projections: [Linear; 3],
    output: Linear,
}

impl Perceiver {
    pub fn load(loader: &Loader, width: usize) -> Result<Self> {
        let dense = |name| Linear::load_for_sequences(&loader.at(name), width, width);
        Ok(Self {
            queries: loader.floats("queries", &[width, QUERIES])?,
            norm: LayerNorm::load(&loader.at("norm"), width, EPSILON)?,
            projections: [dense("query")?, dense("key")?, dense("value")?],
            output: dense("output")?,
        })
    }

    /// The one block runs twice: over the prompt, then over its own result.
    pub fn apply<'g>(&self, prompt: Tensor<'g>) -> Tensor<'g> {
        let summary = self.block(prompt.graph().weight(&self.queries), prompt);
        self.block(summary, summary)
    }

    fn block<'g>(&self, x: Tensor<'g>, context: Tensor<'g>) -> Tensor<'g> {
        let [own, context] = [x, context].map(|rows| self.norm.apply(rows));
        let heads =
            std::array::from_fn(|part| self.projections[part].apply([own, context, context][part]).split_heads(HEADS));
        self.output.fused(attend(heads, AttentionOptions::default()), Fusion::residual(x)).end_block()
    }
}
