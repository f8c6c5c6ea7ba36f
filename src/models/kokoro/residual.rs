//! The residual block of the pitch and energy predictors and of the decoder.

use std::f32::consts::FRAC_1_SQRT_2;

use super::config::Config;
use crate::{
    Result,
    nn::{Activation, AdaptiveNorm, Conv1d, ConvSpec, DepthwiseConv1d, Fusion, Linear, Pointwise},
    runtime::Tensor,
    weights::Loader,
};

pub const LEAKY: Activation = Activation::LeakyRelu(0.2);
const TAPS: usize = 3;

pub struct ResidualBlock {
    /// With the channels of zeros that the converter adds, so that rows can be quantized.
    inputs: usize,
    norms: [AdaptiveNorm; 2],
    /// In a block that doubles the length: the filter that fills the gaps between rows.
    upsample: Option<DepthwiseConv1d>,
    filters: [Conv1d; 2],
    /// In a block that changes the width.
    shortcut: Option<Linear>,
}

impl ResidualBlock {
    /// Loads `blocks.0` and those that follow it.
    pub fn load_all(loader: &Loader, config: &Config) -> Result<Vec<Self>> {
        let count = (0..).take_while(|index| loader.has(&format!("blocks.{index}.filters.0.weight"))).count();
        loader.each("blocks", count.max(1), |loader, _| Self::load(loader, config))
    }

    fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let [depth, outputs, ..] = loader.shape("filters.0.weight")?;
        let inputs = depth / TAPS;
        // These layers hold most of the weights and do little of the work, so Winograd's method is not worth its memory.
        let filter =
            |name, inputs| Conv1d::load_matrix(&loader.at(name), ConvSpec::new(inputs, outputs, TAPS).direct());
        let upsample = || DepthwiseConv1d::load(&loader.at("upsample"), ConvSpec::new(inputs, inputs, TAPS));
        let shortcut = || Linear::load(&loader.at("shortcut"), inputs, outputs);
        Ok(Self {
            inputs,
            norms: [
                config.load_norm(&loader.at("norms.0"), inputs)?,
                config.load_norm(&loader.at("norms.1"), outputs)?,
            ],
            upsample: loader.has("upsample.weight").then(upsample).transpose()?,
            filters: [filter("filters.0", inputs)?, filter("filters.1", outputs)?],
            shortcut: loader.has("shortcut.weight").then(shortcut).transpose()?,
        })
    }

    pub fn apply<'g>(&self, x: Tensor<'g>, style: Tensor<'g>) -> Tensor<'g> {
        let (x, time) = (x.pad(0, 0, self.inputs.saturating_sub(x.len(0))), x.len(1));
        let activation = |index: usize, x| Pointwise { activation: LEAKY, ..self.norms[index].over_time(x, style) };
        let mut shortcut = self.shortcut.as_ref().map_or(x, |shortcut| shortcut.apply(x).end_block());
        let inner = match &self.upsample {
            None => self.filters[0].fused(x, Fusion::before(activation(0, x))),
            Some(upsample) => {
                // A row of twice the width is two rows in memory.
                let (inputs, outputs) = (x.len(0), shortcut.len(0));
                shortcut = shortcut.concat(shortcut, 0).reshape(&[outputs, 2 * time]);
                let spread = x.activate(activation(0, x)).pad(0, 0, inputs).reshape(&[inputs, 2 * time]);
                self.filters[0].apply(upsample.apply(spread))
            }
        }
        .end_block();
        let fusion = Fusion { before: activation(1, inner), scale: FRAC_1_SQRT_2, ..Fusion::residual(shortcut) };
        self.filters[1].fused(inner, fusion).end_block()
    }
}
