//! The residual block of the pitch and energy predictors and of the decoder.

use std::f32::consts::FRAC_1_SQRT_2;

use breeze_error::Result;
use breeze_nn::{Activation, AdaptiveNorm, ConvSpec, DepthwiseConv1d, Fusion, Linear, Pointwise};
use breeze_runtime::Tensor;
use breeze_weights::Loader;

use super::config::Config;

pub const LEAKY: Activation = Activation::LeakyRelu(0.2);
const TAPS: usize = 3;

pub struct ResidualBlock {
    /// With the channels of zeros that the converter adds, so that rows can be quantized.
    inputs: usize,
    norms: [AdaptiveNorm; 2],
    /// In a block that doubles the length: the filter that fills the gaps between rows.
    upsample: Option<DepthwiseConv1d>,
    /// Dense layers on unfolded rows: they hold most of the weights, which can so be quantized and read in place.
    filters: [Linear; 2],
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
        let filter = |name, inputs| Linear::load_for_sequences(&loader.at(name), inputs * TAPS, outputs);
        let upsample = || DepthwiseConv1d::load(&loader.at("upsample"), ConvSpec::new(inputs, inputs, TAPS));
        let shortcut = || Linear::load_for_sequences(&loader.at("shortcut"), inputs, outputs);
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
        let activate = |index: usize, x: Tensor<'g>| {
            x.activate(Pointwise { activation: LEAKY, ..self.norms[index].over_time(x, style) })
        };
        let mut shortcut = self.shortcut.as_ref().map_or(x, |shortcut| shortcut.apply(x).end_block());
        let mut inner = activate(0, x);
        if let Some(upsample) = &self.upsample {
            // A row of twice the width is two rows in memory.
            shortcut = shortcut.concat(shortcut, 0).reshape(&[shortcut.len(0), 2 * time]);
            inner = upsample.apply(inner.pad(0, 0, x.len(0)).reshape(&[x.len(0), 2 * time]));
        }
        let inner = self.filters[0].apply(inner.unfold(TAPS)).end_block();
        let fusion = Fusion { scale: FRAC_1_SQRT_2, ..Fusion::residual(shortcut) };
        self.filters[1].fused(activate(1, inner).unfold(TAPS), fusion).end_block()
    }
}
