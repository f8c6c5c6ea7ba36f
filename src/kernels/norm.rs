//! Layer normalisation, with its scale, shift and activation, while a row is in the first-level cache.

use crate::{
    Io, Kernel,
    activation::{Activation, rows_per_task},
    simd::{Simd, Vectorized, dispatch},
};

/// The inputs are the signal `[channels, rows]`, the scale and the shift.
pub struct LayerNormKernel {
    pub channels: usize,
    pub rows: usize,
    pub epsilon: f32,
    pub activation: Activation,
}

impl Kernel for LayerNormKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.rows.div_ceil(rows_per_task(self.channels))
    }

    fn run(&self, task: usize, io: &Io<'_>, _scratch: &mut [f32]) {
        dispatch((self, task, io));
    }
}

impl Vectorized for (&LayerNormKernel, usize, &Io<'_>) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (&LayerNormKernel { channels, rows, epsilon, activation }, task, io) = self;
        let len = rows_per_task(channels) * channels;
        let range = task * len..((task + 1) * len).min(rows * channels);
        // SAFETY: the ranges of different tasks do not overlap.
        let output = unsafe { io.output(range.clone()) };
        for (row, output) in io.input(0)[range].chunks_exact(channels).zip(output.chunks_exact_mut(channels)) {
            let mean = simd.total(row) / channels as f32;
            output.iter_mut().zip(row).for_each(|(deviation, value)| *deviation = value - mean);
            let factor = (simd.dot(output, output) / channels as f32 + epsilon.max(0.0)).sqrt().recip();
            for (value, (scale, shift)) in output.iter_mut().zip(io.input(1).iter().zip(io.input(2))) {
                *value = *value * factor * scale + shift;
            }
        }
        activation.apply(simd, None, output);
    }
}
