//! Convolution of each channel with a filter of its own.

use crate::{
    Io, Kernel,
    conv::ConvExtent,
    simd::{Simd, Vectorized, dispatch},
};

const TASK_ROWS: usize = 16;

/// The inputs are the signal `[channels, time, batch]`, the weights `[channels, taps]` and the bias `[channels]`.
pub struct DepthwiseKernel {
    pub channels: usize,
    pub dilation: usize,
    pub extent: ConvExtent,
    /// Whether the padding repeats the first and last rows, rather than being zeros.
    pub repeats_edges: bool,
}

impl Kernel for DepthwiseKernel {
    fn tasks(&self, _threads: usize) -> usize {
        (self.extent.output_rows * self.extent.batch).div_ceil(TASK_ROWS)
    }

    fn run(&self, task: usize, io: &Io<'_>, _scratch: &mut [f32]) {
        dispatch((self, task, io));
    }
}

impl Vectorized for (&DepthwiseKernel, usize, &Io<'_>) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (&DepthwiseKernel { channels, dilation, extent, repeats_edges }, task, io) = self;
        for index in task * TASK_ROWS..((task + 1) * TASK_ROWS).min(extent.output_rows * extent.batch) {
            let (item, row) = (index / extent.output_rows, index % extent.output_rows);
            // SAFETY: each row belongs to one task.
            let output = unsafe { io.output(index * channels..(index + 1) * channels) };
            output.copy_from_slice(io.input(2));
            for (tap, weights) in io.input(1).chunks_exact(channels).enumerate() {
                let source = (row + tap * dilation).checked_sub(extent.padding);
                let nearest = source.unwrap_or(0).min(extent.input_rows - 1);
                if !repeats_edges && source != Some(nearest) {
                    continue;
                }
                let input = &io.input(0)[(item * extent.input_rows + nearest) * channels..][..channels];
                // Whole vectors apart, so that their loop has no branches.
                let (whole, rest) = output.split_at_mut(channels - channels % S::LANES);
                let factors = input.chunks_exact(S::LANES).zip(weights.chunks_exact(S::LANES));
                for (output, (input, weights)) in whole.chunks_exact_mut(S::LANES).zip(factors) {
                    accumulate(simd, input, weights, output);
                }
                if !rest.is_empty() {
                    accumulate(simd, &input[whole.len()..], &weights[whole.len()..], rest);
                }
            }
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd>(simd: S, input: &[f32], weights: &[f32], output: &mut [f32]) {
    simd.store(simd.mul_add(simd.load(input), simd.load(weights), simd.load(output)), output);
}
