//! The dense layer.

use std::sync::Arc;

use super::{Conv1d, ConvSpec, Fusion, conv::optional_bias};
use crate::{
    Result,
    runtime::{DType, Residency, Tensor, kernels::ConvPlan},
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

    /// Like [`Self::load`], for a layer that runs on dozens of rows at a time. Our kernel then beats ggml's on weights
    /// that are read in place, which in a streamed stage the F32 ones are too.
    pub fn load_for_sequences(loader: &Loader, inputs: usize, outputs: usize) -> Result<Self> {
        let (stage, matrix) = (loader.current_stage(), loader.tensor("weight", &[inputs, outputs])?);
        let is_in_place = matrix.dtype() != DType::F32 || stage.residency() == Residency::Streamed;
        let plan = ConvPlan::stored(inputs, outputs, matrix.dtype()).filter(|_| is_in_place && stage.device().is_cpu());
        let Some(plan) = plan else { return Self::load(loader, inputs, outputs) };
        // A kernel's inputs are all declared as floats.
        let bytes = stage.stored(DType::F32, &[plan.packed_len()], Arc::new(matrix))?;
        Ok(Self(Conv1d::from_stored(plan, bytes, optional_bias(loader, outputs)?)))
    }

    /// Maps axis 0 of `[inputs, time, batch]`.
    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.0.apply(x)
    }

    pub fn fused<'g>(&self, x: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        self.0.fused(x, fusion)
    }
}
