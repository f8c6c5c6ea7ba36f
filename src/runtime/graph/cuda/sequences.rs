//! The CUDA kernels whose every result depends on a whole sequence.

use std::ffi::CStr;

use breeze_kernels::GATES;

use super::{NormParameters, Operand, Parameters, accepting_kernel_of};
use crate::{
    Attended, DType, Device,
    graph::{Norm, Tensor},
};

/// The rows that the instance norm's kernel measures at a time.
const CHUNK: usize = 256;

#[repr(C)]
struct SequenceAttention {
    /// The queries, the keys and the values.
    heads: [Operand; 3],
    mask: Operand,
    relative: [Operand; 2],
    scale: f32,
}

impl Parameters for SequenceAttention {
    const KERNEL: &CStr = c"breeze_sequence_attention_1";
}

#[repr(C)]
struct Recurrence {
    gates: Operand,
    weights: Operand,
    hidden: i32,
    directions: i32,
}

impl Parameters for Recurrence {
    const KERNEL: &CStr = c"breeze_recurrence_1";
}

impl Recurrence {
    fn of(operands: [Option<Tensor<'_>>; 2], hidden: usize, directions: usize) -> Option<Self> {
        let [gates, weights] = operands.map(Operand::from);
        Some(Self {
            gates,
            weights,
            hidden: hidden.try_into().ok()?,
            directions: u8::try_from(directions).ok()?.into(),
        })
    }
}

#[repr(C)]
struct InstanceNorm {
    input: Operand,
    norm: NormParameters,
}

impl Parameters for InstanceNorm {
    const KERNEL: &CStr = c"breeze_instance_norm_1";
}

impl Device {
    /// Whether it runs [`Tensor::recur_on_cuda`] for an LSTM of this size.
    pub fn has_recurrence(self, hidden: usize, directions: usize) -> bool {
        Recurrence::of([None; 2], hidden, directions).is_some_and(|sizes| accepting_kernel_of(self, &sizes).is_some())
    }
}

impl<'g> Tensor<'g> {
    /// [`Self::attend`], for operands whose shapes fit each other. They are read in place, whatever their strides.
    pub(in crate::graph) fn attend_to_all_on_cuda(self, attended: Attended<'g>) -> Option<Self> {
        let Attended { keys, values, scale, mask, relative, .. } = attended;
        let [size, heads, queries, batch] = self.shape();
        let has_rows = |tensor: Self, alignment: usize| {
            let [element, strides @ ..] = tensor.fields().nb;
            (tensor.dtype(), element) == (DType::F32, size_of::<f32>())
                && strides.iter().chain([&tensor.fields().view_offs]).all(|bytes| bytes.is_multiple_of(alignment))
        };
        let fits = [self, keys, values].into_iter().all(|tensor| has_rows(tensor, super::ALIGNMENT))
            && mask.is_none_or(|mask| {
                has_rows(mask, size_of::<f32>())
                    && [1, heads].contains(&mask.len(2))
                    && [1, batch].contains(&mask.len(3))
            })
            && relative.is_none_or(|tables| tables.iter().all(|table| table.is_plain(DType::F32, tables[0].shape())));
        let relative = relative.map_or([None; 2], |tables| tables.map(Some));
        let parameters = SequenceAttention {
            heads: [self, keys, values].map(Operand::from),
            mask: mask.into(),
            relative: relative.map(Operand::from),
            scale,
        };
        let inputs = [Some(self), Some(keys), Some(values), mask].into_iter().chain(relative).flatten();
        // SAFETY: the caller has checked the shapes, and the types and strides are checked here.
        let mixed =
            fits.then(|| unsafe { self.graph.launch(parameters, inputs, [size * heads, queries, batch, 1]) })??;
        (0..2).for_each(|_| keys.count_product([keys.len(2), queries, heads, batch]));
        Some(mixed)
    }

    /// An LSTM's outputs from a state of zeros, given what its input adds to the gates, `[4 * hidden * directions, time,
    /// batch]`, and the weights `[hidden, 4 * hidden, directions]`. The device must be one that [`Device::has_recurrence`].
    pub fn recur_on_cuda(self, weights: Self) -> Self {
        let ([hidden, _, directions, _], [_, time, batch, _]) = (weights.shape(), self.shape());
        let (gates, width) = (self.floats(), hidden * directions);
        let fits = weights.is_plain(DType::F32, [hidden, GATES * hidden, directions, 1])
            && gates.shape() == [GATES * width, time, batch, 1];
        let parameters = Recurrence::of([Some(gates), Some(weights)], hidden, directions).filter(|_| fits);
        // SAFETY: both are contiguous F32 of the shapes checked.
        let launch = |parameters| unsafe { self.graph.launch(parameters, [gates, weights], [width, time, batch, 1]) };
        parameters.and_then(launch).unwrap_or_else(|| self.mismatch("recurrence", &[weights]))
    }

    /// [`Self::instance_norm`]
    pub(in crate::graph) fn instance_norm_on_cuda(self, affine: [Self; 2], epsilon: f32) -> Option<[Self; 2]> {
        self.graph.find_kernel::<InstanceNorm>()?;
        let [channels, rows, 1, 1] = self.shape() else { return None };
        let ([scale, shift], input) =
            affine.iter().all(|part| part.is_vector(channels)).then(|| (affine, self.floats()))?;
        let parameters =
            InstanceNorm { input: input.into(), norm: Some(Norm { scale, shift: Some(shift), epsilon }).into() };
        let shape = [channels, 2 + 2 * rows.div_ceil(CHUNK), 1, 1];
        // SAFETY: all are contiguous F32 with the same channels, and the output has two rows more for each chunk.
        let output = unsafe { self.graph.launch(parameters, [input, scale, shift], shape) }?;
        Some(output.slice(1, 0..2).split(1))
    }
}
