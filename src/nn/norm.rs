//! Normalisation over channels.

use breeze_error::Result;
use breeze_runtime::{Graph, Norm, Tensor, Weight};
use breeze_weights::Loader;

use crate::Activation;

pub struct LayerNorm(Norm<Weight>);

impl LayerNorm {
    /// Reads `weight` and `bias`.
    pub fn load(loader: &Loader, channels: usize, epsilon: f32) -> Result<Self> {
        let Self(norm) = Self::load_rms(loader, channels, epsilon)?;
        Ok(Self(Norm { shift: Some(loader.floats("bias", &[channels])?), ..norm }))
    }

    /// An RMS norm, which neither centres nor shifts. Reads `weight`.
    pub fn load_rms(loader: &Loader, channels: usize, epsilon: f32) -> Result<Self> {
        Ok(Self(Norm { scale: loader.floats("weight", &[channels])?, shift: None, epsilon }))
    }

    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.activated(x, Activation::Identity)
    }

    pub fn activated<'g>(&self, x: Tensor<'g>, activation: Activation) -> Tensor<'g> {
        x.normalize(self.in_graph(x.graph()), activation)
    }

    pub(super) fn in_graph<'g>(&self, graph: &'g Graph) -> Norm<Tensor<'g>> {
        let Norm { scale, shift, epsilon } = &self.0;
        Norm { scale: graph.weight(scale), shift: shift.as_ref().map(|shift| graph.weight(shift)), epsilon: *epsilon }
    }
}
