//! Normalisation whose scale and shift follow from a style vector.

use breeze_error::Result;
use breeze_runtime::Tensor;
use breeze_weights::Loader;

use crate::{Linear, Pointwise};

pub struct AdaptiveNorm {
    projection: Linear,
    epsilon: f32,
}

impl AdaptiveNorm {
    /// Reads a dense layer from the style to each channel's scale, then each channel's shift.
    pub fn load(loader: &Loader, style_size: usize, channels: usize, epsilon: f32) -> Result<Self> {
        Ok(Self { projection: Linear::load_unrounded(loader, style_size, channels.saturating_mul(2))?, epsilon })
    }

    /// Layer normalisation: each row over its channels.
    pub fn over_channels<'g>(&self, x: Tensor<'g>, style: Tensor<'g>) -> Tensor<'g> {
        let affine = Some(self.projection.apply(style).split(0));
        x.standardize(self.epsilon).activate(Pointwise { affine, ..Pointwise::default() })
    }

    /// Instance normalisation (AdaIN): each channel of `[channels, time]` over the whole time. Gives the function that
    /// does it, for the next convolution to apply as it reads `x`, so that the normalised signal is never stored.
    pub fn over_time<'g>(&self, x: Tensor<'g>, style: Tensor<'g>) -> Pointwise<Tensor<'g>> {
        let affine = x.instance_norm(self.projection.apply(style).split(0), self.epsilon);
        Pointwise { affine: Some(affine), ..Pointwise::default() }
    }
}
