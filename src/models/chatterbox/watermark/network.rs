//! The network that says how much to raise or lower each bin.

use std::sync::Arc;

use breeze_error::Result;
use breeze_nn::{Activation, Conv1d, ConvSpec, Fusion};
use breeze_runtime::{Residency::OnDemand, Stage, Tensor};
use breeze_weights::Loader;
pub const NAME: &str = "watermark";
pub const BINS: usize = 128;
pub const PUBLISHED_WIDTH: usize = 256;
pub const LAYERS: usize = 7;
const TAPS: usize = 7;
/// Frames on either side that a frame's mark depends on.
pub const MARGIN: usize = (LAYERS - 2) * (TAPS / 2);

pub struct Network {
    pub stage: Arc<Stage>,
    pub layers: Vec<Conv1d>,
}

impl Network {
    pub fn load(
        loader: &Loader,
        width: usize,
        load: impl Fn(&Loader, usize, ConvSpec) -> Result<Conv1d>,
    ) -> Result<Self> {
        let loader = loader.stage(NAME, OnDemand);
        let layer = |index| {
            let [outputs, inputs, taps] = shape(index, width);
            load(&loader.at(index), index, ConvSpec::new(inputs, outputs, taps).direct())
        };
        Ok(Self { layers: (0..LAYERS).map(layer).collect::<Result<_>>()?, stage: loader.current_stage().clone() })
    }

    /// From levels, `[BINS, frames]`, to what is added to them.
    pub fn apply<'g>(&self, levels: Tensor<'g>) -> Tensor<'g> {
        self.layers.iter().enumerate().fold(levels, |x, (index, layer)| {
            let activation = if index + 1 < LAYERS { Activation::LeakyRelu(0.01) } else { Activation::Identity };
            layer.fused(x, Fusion::after(activation)).end_block()
        })
    }
}

/// Of a layer's weight, in PyTorch's order.
pub fn shape(layer: usize, width: usize) -> [usize; 3] {
    match layer {
        0 => [width, BINS, 1],
        _ if layer + 1 == LAYERS => [BINS, width, 1],
        _ => [width, width, TAPS],
    }
}
