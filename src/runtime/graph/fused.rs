//! Activations and convolutions: one kernel of ours on the CPU, the same function from ggml's operations on a GPU.

use breeze_kernels::{
    Activation, ConvExtent, ConvKernel, ConvScheme, ConvShape, DepthwiseKernel, Fusion, GateKernel, Pointwise,
    PointwiseKernel, UnfoldKernel, quantized_product,
};
use ggml_sys::*;

use super::{Dense, Tensor};
use crate::DType;

/// For so few rows and a matrix larger than this, ggml's CUDA kernel reads the weights faster than ours.
const MOST_ROWS_FOR_GGML: usize = 8;
const LARGEST_SMALL_MATRIX: usize = 1 << 18;

/// Adds a kernel's input and gives its number.
pub(super) fn numbered<'g>(inputs: &mut Vec<Tensor<'g>>, tensor: Tensor<'g>) -> usize {
    inputs.push(tensor);
    inputs.len() - 1
}

impl Tensor<'_> {
    pub fn activate(self, function: impl Into<Pointwise<Self>>) -> Self {
        let function = function.into();
        if function.is_identity() {
            return self;
        }
        if !self.graph.device().is_cpu() {
            return self.activate_on_cuda(function).unwrap_or_else(|| self.activate_with_stock_operations(function));
        }
        if !self.has_channels_of(&function) {
            return self.mismatch("activation", &[]);
        }
        let mut inputs = vec![self];
        let function = function.map(|tensor| numbered(&mut inputs, tensor));
        self.graph.kernel(PointwiseKernel { function, channels: self.len(0), rows: self.rows() }, &inputs, self.shape())
    }

    /// The product of the two halves of axis 0, each through its activation.
    pub fn gate(self, halves: [Activation; 2]) -> Self {
        let [doubled, time, batch, volumes] = self.shape();
        if let Some(gated) = doubled.is_multiple_of(2).then(|| self.gate_on_cuda(halves)).flatten() {
            return gated;
        }
        if !self.graph.device().is_cpu() || !doubled.is_multiple_of(2) {
            let [first, second] = self.split(0);
            return first.activate(halves[0]) * second.activate(halves[1]);
        }
        let channels = doubled / 2;
        self.graph.kernel(GateKernel { halves, channels, rows: self.rows() }, &[self], [channels, time, batch, volumes])
    }

    /// Convolves `[inputs, time, batch]` on the CPU with weights that `scheme` packed.
    pub fn convolve_packed(
        self,
        scheme: &ConvScheme,
        weights: Self,
        bias: Option<Self>,
        padding: [usize; 2],
        fusion: Fusion<Self>,
    ) -> Self {
        let Some(extent) = self.extent(&scheme.shape, padding) else { return self.mismatch("convolution", &[]) };
        let shape = [scheme.shape.outputs, extent.output_rows, extent.batch, 1];
        let fits = weights.shape() == [scheme.packed_len(), 1, 1, 1]
            && bias.is_none_or(|bias| bias.shape() == [shape[0], 1, 1, 1])
            && fusion.residuals.iter().flatten().all(|residual| residual.shape() == shape)
            && self.has_channels_of(&fusion.before);
        if !fits {
            return self.mismatch("convolution", &[weights]);
        }
        let mut inputs = vec![self, weights];
        let bias = bias.map(|tensor| numbered(&mut inputs, tensor));
        let fusion = fusion.map(|tensor| numbered(&mut inputs, tensor));
        self.graph.kernel(ConvKernel::new(scheme.clone(), extent, bias, fusion), &inputs, shape)
    }

    /// The same on any device, as a product with the matrix `[inputs * taps, outputs]`, which may be quantized.
    /// With narrow weights, the input may be rounded too.
    pub fn convolve_by_matmul(
        self,
        shape: &ConvShape,
        matrix: Self,
        bias: Option<Self>,
        padding: [usize; 2],
        fusion: Fusion<Self>,
    ) -> Self {
        let is_step = self.rows() <= MOST_ROWS_FOR_GGML && matrix.len(0) * matrix.len(1) > LARGEST_SMALL_MATRIX;
        if matrix.dtype() == DType::F32
            && !is_step
            && let Some(whole) = self.convolve_on_cuda(shape, matrix, bias, padding, fusion)
        {
            return whole;
        }
        let windows = self.windows(fusion.before, shape, padding);
        if let ([residual, None], 1.0) = (fusion.residuals, fusion.scale)
            && let Some(whole) = windows.dense_on_cuda(Dense {
                norm: None,
                matrix,
                gate: None,
                bias,
                activation: fusion.after,
                residual,
            })
        {
            return whole;
        }
        let product = windows.times_weights(matrix);
        if let Some(finished) = product.finish_on_cuda(bias, &fusion) {
            return finished;
        }
        let activated = bias.map_or(product, |bias| product + bias).activate(fusion.after);
        let sum = fusion.residuals.into_iter().flatten().fold(activated, |sum, residual| sum + residual);
        if fusion.scale == 1.0 { sum } else { sum * fusion.scale }
    }

    /// [`Self::matmul`], through a kernel of ours where that is faster.
    fn times_weights(self, matrix: Self) -> Self {
        if let [depth, outputs, 1, 1] = matrix.shape()
            && self.len(0) == depth
            && self.graph.device().is_cpu()
            && matrix.fields().view_src.is_null()
            && let Some(kernel) = quantized_product([depth, outputs, self.rows()], matrix.dtype())
        {
            return self.graph.boxed_kernel(
                kernel,
                &[self, matrix],
                DType::F32,
                [outputs, self.len(1), self.len(2), self.len(3)],
            );
        }
        if self.graph.device().is_cpu() || matrix.rows() > matrix.len(1) {
            return self.matmul(matrix);
        }
        // A GPU would otherwise read the matrix once for each plane.
        self.reshape(&[self.len(0), self.rows()]).matmul(matrix).reshape(&[
            matrix.len(1),
            self.len(1),
            self.len(2),
            self.len(3),
        ])
    }

    /// Convolves each channel of `[channels, time, batch]` with its own filter in `weights`, `[channels, taps]`.
    /// The padding is zeros, unless it `repeats_edges`.
    pub fn convolve_depthwise(
        self,
        [weights, bias]: [Self; 2],
        dilation: usize,
        padding: [usize; 2],
        repeats_edges: bool,
    ) -> Self {
        let [channels, taps, ..] = weights.shape();
        let shape = ConvShape { inputs: channels, outputs: channels, taps, dilation, stride: 1 };
        let fits = weights.shape() == [channels, taps, 1, 1] && bias.shape() == [channels, 1, 1, 1];
        let Some(extent) = self.extent(&shape, padding).filter(|_| fits) else {
            return self.mismatch("depthwise convolution", &[weights, bias]);
        };
        if self.graph.device().is_cpu() {
            let output = [channels, extent.output_rows, extent.batch, 1];
            return self.graph.kernel(
                DepthwiseKernel { channels, dilation, extent, repeats_edges },
                &[self, weights, bias],
                output,
            );
        }
        self.depthwise_on_cuda([weights, bias], &shape, extent, repeats_edges)
            .unwrap_or_else(|| self.depthwise_with_stock_operations([weights, bias], dilation, padding, repeats_edges))
    }

    pub(super) fn depthwise_with_stock_operations(
        self,
        [weights, bias]: [Self; 2],
        dilation: usize,
        [before, after]: [usize; 2],
        repeats_edges: bool,
    ) -> Self {
        let padded = if repeats_edges { self.pad_with_edges(1, before, after) } else { self.pad(1, before, after) };
        let taps = weights.len(1);
        let rows = padded.len(1).saturating_sub((taps - 1) * dilation);
        let term = |tap: usize| padded.slice(1, tap * dilation..tap * dilation + rows) * weights.slice(1, tap..tap + 1);
        (1..taps).fold(term(0) + bias, |sum, tap| sum + term(tap))
    }

    /// Each row of `[channels, time]` amid its neighbours, as `[channels * taps, time]`, for an odd number of taps. A
    /// dense layer on this is a convolution whose weights can be used as stored, in any type.
    pub fn unfold(self, taps: usize) -> Self {
        let ([channels, rows, 1, 1], 1) = (self.shape(), taps % 2) else { return self.mismatch("unfolding", &[]) };
        if !self.graph.device().is_cpu() {
            return self.windows(
                Pointwise::default(),
                &ConvShape { taps, ..ConvShape::pointwise(channels, channels) },
                [taps / 2; 2],
            );
        }
        self.graph.kernel(UnfoldKernel { channels, rows, taps }, &[self], [channels.saturating_mul(taps), rows, 1, 1])
    }

    /// For each output row, the input rows that it reads, after a function and side by side: `[inputs * taps, time, batch]`.
    fn windows(self, function: Pointwise<Self>, shape: &ConvShape, padding: [usize; 2]) -> Self {
        if (shape.taps, shape.stride, padding) == (1, 1, [0, 0]) {
            return self.activate(function);
        }
        let Some(extent) = self.extent(shape, padding) else { return self.mismatch("convolution", &[]) };
        if let Some(windows) = self.windows_on_cuda(function, shape, extent) {
            return windows;
        }
        let both = padding[0].min(padding[1]);
        let padded = self.activate(function).pad(1, padding[0] - both, padding[1] - both).floats();
        // Seen as an image as wide as the channels, the windows are its patches. Only the filter's shape is read.
        let image = padded.reshape(&[shape.inputs, padded.len(1), 1, extent.batch]);
        let filter = self.graph.leaf(DType::F32, [shape.inputs, shape.taps, 1, 1], |_, _| {});
        let (depth, rows) = (shape.inputs * shape.taps, extent.output_rows);
        let [stride, both, dilation] = [shape.stride, both, shape.dilation].map(|value| value as i32);
        // SAFETY: the image is contiguous F32 with one plane like the filter, and `extent` found at least one window.
        let patches = self.graph.record(DType::F32, [depth, 1, rows, extent.batch], |context| unsafe {
            ggml_im2col(context, filter.raw, image.raw, 1, stride, 0, both, 1, dilation, true, DType::F32.id())
        });
        patches.reshape(&[depth, rows, extent.batch])
    }

    /// `None` unless this is a signal of the right channels that, padded, is long enough for one output row.
    pub(super) fn extent(self, shape: &ConvShape, [before, after]: [usize; 2]) -> Option<ConvExtent> {
        let [channels, input_rows, batch, volumes] = self.shape();
        let padded = input_rows.checked_add(before)?.checked_add(after).filter(|&rows| rows <= i32::MAX as usize)?;
        let output_rows = padded.checked_sub(shape.span())?.checked_div(shape.stride)? + 1;
        ([channels, volumes] == [shape.inputs, 1]).then_some(ConvExtent {
            input_rows,
            output_rows,
            padding: before,
            batch,
        })
    }

    pub(super) fn activate_with_stock_operations(self, function: Pointwise<Self>) -> Self {
        let x = function.affine.map_or(self, |[scale, shift]| self * scale + shift);
        let x = function.snake.map_or(x, |[frequency, gain]| x + (x * frequency).sin().square() * gain);
        let stock = |x: Self, function| x.unary(x.shape(), function);
        match function.activation {
            Activation::Identity => x,
            Activation::LeakyRelu(slope) => {
                // SAFETY: the source is contiguous F32.
                x.with_floats(x.shape(), |context, source| unsafe { ggml_leaky_relu(context, source, slope, false) })
            }
            Activation::Tanh => stock(x, ggml_tanh),
            Activation::Sigmoid => stock(x, ggml_sigmoid),
            Activation::Silu => stock(x, ggml_silu),
            Activation::Elu => stock(x, ggml_elu),
            Activation::Mish => x * stock(stock(x, ggml_softplus), ggml_tanh),
            Activation::Gelu => stock(x, ggml_gelu_erf),
            Activation::GeluTanh => stock(x, ggml_gelu),
        }
    }

    fn has_channels_of(self, function: &Pointwise<Self>) -> bool {
        function.affine.iter().chain(&function.snake).flatten().all(|values| values.shape() == [self.len(0), 1, 1, 1])
    }

    pub(super) fn rows(self) -> usize {
        self.len(1) * self.len(2) * self.len(3)
    }
}
