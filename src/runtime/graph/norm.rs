//! Norms over the channels of a row.

use breeze_kernels::{Activation, LayerNormKernel, Pointwise};

use super::Tensor;

/// A layer norm over axis 0, or without a shift an RMS norm. `T` holds one value per channel.
#[derive(Clone, Copy)]
pub struct Norm<T> {
    pub scale: T,
    pub shift: Option<T>,
    pub epsilon: f32,
}

impl Tensor<'_> {
    pub fn normalize(self, norm: Norm<Self>, activation: Activation) -> Self {
        let Norm { scale, shift, epsilon } = norm;
        let per_channel = [self.len(0), 1, 1, 1];
        self.normalize_on_cuda(norm, activation).unwrap_or_else(|| match shift {
            Some(shift) if self.graph.device().is_cpu() && [scale, shift].map(Self::shape) == [per_channel; 2] => {
                let kernel = LayerNormKernel { channels: self.len(0), rows: self.rows(), epsilon, activation };
                self.graph.kernel(kernel, &[self, scale, shift], self.shape())
            }
            Some(shift) => {
                self.standardize(epsilon).activate(Pointwise { affine: Some([scale, shift]), snake: None, activation })
            }
            None => (self.rms_normalize(epsilon) * scale).activate(activation),
        })
    }
}
