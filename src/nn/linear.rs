//! The dense layer.

use super::{Conv1d, ConvSpec, Fusion, conv::optional_bias};
use crate::{
    Result,
    runtime::{DType, Tensor},
    weights::Loader,
};

pub struct Linear(Conv1d);

impl Linear {
    /// Reads `weight`, `[inputs, outputs]`, and `bias` if the file has one. On the CPU, F32 weights are packed for our
    /// kernel; narrower ones are read in place by ggml's, since saving memory is what they are for.
    pub fn load(loader: &Loader, inputs: usize, outputs: usize) -> Result<Self> {
        let shape = [inputs, outputs];
        if loader.current_stage().device().is_cpu() && loader.tensor("weight", &shape)?.dtype() == DType::F32 {
            return Conv1d::load(loader, ConvSpec::new(inputs, outputs, 1)).map(Self);
        }
        Ok(Self(Conv1d::from_matrix(loader.weight("weight", &shape)?, optional_bias(loader, outputs)?)))
    }

    /// Maps axis 0 of `[inputs, time, batch]`.
    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.0.apply(x)
    }

    pub fn fused<'g>(&self, x: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        self.0.fused(x, fusion)
    }
}
