//! The dense layer.

use std::sync::Arc;

use breeze_error::Result;
use breeze_kernels::ConvScheme;
use breeze_runtime::{DType, Dense, Graph, Mapped, Residency, Tensor};
use breeze_weights::{FileTensor, Loader};

use crate::{Activation, Conv1d, ConvSpec, Fusion, LayerNorm, conv::optional_bias};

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
    /// that are read in place, which in a streamed stage the F32 ones are too. On CUDA its input is never rounded.
    pub fn load_for_sequences(loader: &Loader, inputs: usize, outputs: usize) -> Result<Self> {
        let (stage, matrix) = (loader.current_stage(), loader.tensor("weight", &[inputs, outputs])?);
        let is_in_place = matrix.dtype() != DType::F32 || stage.residency() == Residency::Streamed;
        let scheme = ConvScheme::stored(inputs, outputs, matrix.dtype(), loader.precision());
        let Some(scheme) = scheme.filter(|_| is_in_place && stage.device().is_cpu()) else {
            return Self::load(loader, inputs, outputs).map(|layer| Self(layer.0.with_exact_input()));
        };
        if let Some(packed) = scheme.packed_in_bytes().filter(|_| stage.residency() == Residency::Preloaded) {
            return Conv1d::load_packed(loader, packed, matrix).map(Self);
        }
        // A kernel's inputs are all declared as floats.
        let bytes = stage.stored(DType::F32, &[scheme.packed_len()], Arc::new(matrix))?;
        Ok(Self(Conv1d::from_stored(scheme, bytes, optional_bias(loader, outputs)?)))
    }

    /// For a small layer that a duration or a pitch depends on: narrow weights get the kernels for sequences, which do
    /// not round the input to match them.
    pub fn load_unrounded(loader: &Loader, inputs: usize, outputs: usize) -> Result<Self> {
        let is_narrow = loader.tensor("weight", &[inputs, outputs])?.dtype() != DType::F32;
        (if is_narrow { Self::load_for_sequences } else { Self::load })(loader, inputs, outputs)
    }

    /// Layers on the same input as one, with their outputs side by side, which saves a GPU launches. `None` if they have
    /// biases or differ in type, or where that would make the CPU copy weights that it could read in place.
    pub fn load_joined(loader: &Loader, inputs: usize, parts: &[(&str, usize)]) -> Result<Option<Self>> {
        let matrix = |&(name, outputs): &(&str, usize)| loader.at(name).tensor("weight", &[inputs, outputs]);
        let matrices = parts.iter().map(matrix).collect::<Result<Vec<_>>>()?;
        let (stage, dtype) = (loader.current_stage(), matrices.first().map_or(DType::F32, FileTensor::dtype));
        let can_join = matrices.iter().all(|matrix| matrix.dtype() == dtype)
            && !parts.iter().any(|(name, _)| loader.at(name).has("bias"))
            && (dtype == DType::F32 || !stage.device().is_cpu());
        if !can_join {
            return Ok(None);
        }
        let outputs = parts.iter().map(|(_, outputs)| outputs).sum();
        let joined = if stage.device().is_cpu() {
            Conv1d::from_filters(loader, ConvSpec::new(inputs, outputs, 1), None, move || {
                let values: Vec<f32> = matrices.iter().flat_map(FileTensor::to_vec).collect();
                move |output, row: &mut [f32]| row.copy_from_slice(&values[output * inputs..][..inputs])
            })?
        } else {
            let parts = matrices.into_iter().map(|matrix| Arc::new(matrix) as Arc<dyn Mapped>).collect();
            Conv1d::from_matrix(stage.joined(dtype, &[inputs, outputs], parts)?, None)
        };
        Ok(Some(Self(joined)))
    }

    /// Maps axis 0 of `[inputs, time, batch]`.
    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.0.apply(x)
    }

    pub fn fused<'g>(&self, x: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        self.0.fused(x, fusion)
    }

    pub fn after_norm<'g>(&self, x: Tensor<'g>, norm: &LayerNorm) -> Tensor<'g> {
        let dense = self.as_dense(x.graph(), Some(norm), None);
        dense.and_then(|dense| x.dense_on_cuda(dense)).unwrap_or_else(|| self.apply(norm.apply(x)))
    }

    /// This layer with the norm before it and its gate, where a GPU may have one kernel for them.
    pub(super) fn as_dense<'g>(
        &self,
        graph: &'g Graph,
        norm: Option<&LayerNorm>,
        gate: Option<&Self>,
    ) -> Option<Dense<'g>> {
        let (matrix, bias) =
            self.0.matrix().filter(|(matrix, _)| matrix.dtype() == DType::Q8_0 && !graph.device().is_cpu())?;
        let gate = match gate.map(|gate| gate.0.matrix()) {
            Some(Some((gate, None))) => Some(gate),
            Some(_) => return None,
            None => None,
        };
        let [gate, bias] = [gate, bias].map(|weight| weight.map(|weight| graph.weight(weight)));
        Some(Dense {
            norm: norm.map(|norm| norm.in_graph(graph)),
            matrix: graph.weight(matrix),
            gate,
            bias,
            activation: Activation::Identity,
            residual: None,
        })
    }
}
