//! The CUDA kernel for a convolution or a dense layer over a signal, which never rounds its input.

use std::ffi::CStr;

use breeze_kernels::{Activation, ConvShape, Fusion, Pointwise};

use super::{ActivationParameters, Operand, Parameters, Reach};
use crate::{DType, graph::Tensor};

#[repr(C)]
struct Convolution {
    input: Operand,
    matrix: Operand,
    bias: Operand,
    residuals: [Operand; 2],
    slope: f32,
    activation: ActivationParameters,
    factor: f32,
    reach: Reach,
}

impl Parameters for Convolution {
    const KERNEL: &CStr = c"breeze_convolution_1";
}

/// The slope of a function that the kernel applies as it reads.
fn slope_of(function: &Pointwise<Tensor<'_>>) -> Option<f32> {
    match (function.affine, function.snake, function.activation) {
        (None, None, Activation::Identity) => Some(1.0),
        (None, None, Activation::LeakyRelu(slope)) if (0.0..=1.0).contains(&slope) => Some(slope),
        _ => None,
    }
}

impl Tensor<'_> {
    /// [`Self::convolve_by_matmul`], for weights in F32, F16 or Q8_0.
    pub fn convolve_on_cuda(
        self,
        shape: &ConvShape,
        matrix: Self,
        bias: Option<Self>,
        padding: [usize; 2],
        fusion: Fusion<Self>,
    ) -> Option<Self> {
        let extent = self.extent(shape, padding)?;
        let output = [shape.outputs, extent.output_rows, extent.batch, 1];
        let matrix_shape = [shape.inputs.checked_mul(shape.taps)?, shape.outputs, 1, 1];
        let fits = [DType::F32, DType::F16, DType::Q8_0].iter().any(|&dtype| matrix.is_plain(dtype, matrix_shape))
            && matrix.is_aligned()
            && bias.is_none_or(|bias| bias.is_vector(shape.outputs))
            && fusion.residuals.iter().flatten().all(|residual| residual.shape() == output);
        let (slope, reach) = (slope_of(&fusion.before), Reach::of(shape, extent)?);
        let parameters = |input: Self, residuals: [Option<Self>; 2]| Convolution {
            input: input.into(),
            matrix: matrix.into(),
            bias: bias.into(),
            residuals: residuals.map(Operand::from),
            slope: slope.unwrap_or(1.0),
            activation: fusion.after.into(),
            factor: fusion.scale,
            reach,
        };
        fits.then(|| self.graph.accepting_kernel(&parameters(self, fusion.residuals)))??;
        // Any other function would be computed again for every tap.
        let input = if slope.is_some() { self } else { self.activate(fusion.before) }.floats();
        let residuals = fusion.residuals.map(|residual| residual.map(Self::floats));
        let inputs = [Some(input), Some(matrix), bias].into_iter().chain(residuals).flatten();
        // SAFETY: all are contiguous, of the types and shapes checked, and the kernel reads no row outside the input.
        let result = unsafe { self.graph.launch(parameters(input, residuals), inputs, output) }?;
        matrix.count_product(output);
        Some(result)
    }
}
