//! Normalisation over channels.

use super::{Activation, Pointwise};
use crate::{
    Result,
    runtime::{Tensor, Weight},
    weights::Loader,
};

pub struct LayerNorm {
    scale: Weight,
    shift: Weight,
    epsilon: f32,
}

impl LayerNorm {
    /// Reads `weight` and `bias`.
    pub fn load(loader: &Loader, channels: usize, epsilon: f32) -> Result<Self> {
        Ok(Self { scale: loader.floats("weight", &[channels])?, shift: loader.floats("bias", &[channels])?, epsilon })
    }

    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.activated(x, Activation::Identity)
    }

    pub fn activated<'g>(&self, x: Tensor<'g>, activation: Activation) -> Tensor<'g> {
        let affine = Some([&self.scale, &self.shift].map(|weight| x.graph().weight(weight)));
        x.standardize(self.epsilon).activate(Pointwise { affine, snake: None, activation })
    }
}

pub struct RmsNorm {
    scale: Weight,
    epsilon: f32,
}

impl RmsNorm {
    /// Reads `weight`.
    pub fn load(loader: &Loader, channels: usize, epsilon: f32) -> Result<Self> {
        Ok(Self { scale: loader.floats("weight", &[channels])?, epsilon })
    }

    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        x.rms_normalize(self.epsilon) * x.graph().weight(&self.scale)
    }
}
