//! Records a [`Kernel`] of ours as a ggml custom operation.

use std::ffi::{c_int, c_void};

use breeze_error::error;
use breeze_kernels::Kernel;
use ggml_sys::*;

use super::{Graph, Tensor};
use crate::{DType, Shape};

/// ggml asserts that a custom operation has fewer sources than its limit of ten.
const MAX_INPUTS: usize = 9;

/// ggml only lays out such a node's memory. `run/cpu` runs its kernel.
extern "C" fn never_called(_: *mut ggml_tensor, _: c_int, _: c_int, _: *mut c_void) {}

impl Graph {
    /// On the CPU only. The kernel sees each input as contiguous F32, or a whole quantized weight as its bytes, and
    /// must write the whole output.
    pub fn kernel<'g>(&'g self, kernel: impl Kernel, inputs: &[Tensor<'g>], shape: Shape) -> Tensor<'g> {
        self.boxed_kernel(Box::new(kernel), inputs, DType::F32, shape)
    }

    /// `dtype` is F32, or I32 if the kernel writes the bits of integers.
    pub(super) fn boxed_kernel<'g>(
        &'g self,
        kernel: Box<dyn Kernel>,
        inputs: &[Tensor<'g>],
        dtype: DType,
        shape: Shape,
    ) -> Tensor<'g> {
        if !self.device().is_cpu() || inputs.len() > MAX_INPUTS {
            return self.fail(error!(Internal, "A kernel of ours runs on the CPU, with at most {MAX_INPUTS} inputs"));
        }
        let is_packed = |input: Tensor<'_>| input.dtype().is_quantized() && input.fields().view_src.is_null();
        let prepared = |input: Tensor<'g>| match input.dtype() {
            DType::F16 if kernel.reads_halves() => input.contiguous(),
            _ if is_packed(input) => input,
            _ => input.floats(),
        };
        let mut inputs: Vec<_> = inputs.iter().map(|&input| prepared(input).raw).collect();
        let ([a, b, c, d], count) = (shape.map(|len| len as i64), inputs.len() as c_int);
        // SAFETY: there are few enough inputs.
        let output = self.record(dtype, shape, |context| unsafe {
            let (inputs, no_data) = (inputs.as_mut_ptr(), std::ptr::null_mut());
            ggml_custom_4d(context, dtype.id(), a, b, c, d, inputs, count, never_called, 1, no_data)
        });
        self.builder.borrow_mut().recording.kernels.insert(output.raw, kernel);
        output
    }
}
