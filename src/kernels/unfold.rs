//! Puts each row's neighbours beside it, which turns a convolution into a dense layer.

use crate::{Io, Kernel};

const ROWS_PER_TASK: usize = 16;

/// From `[channels, rows]` to `[channels * taps, rows]`, centred, with zeros beyond the ends.
pub struct UnfoldKernel {
    pub channels: usize,
    pub rows: usize,
    pub taps: usize,
}

impl Kernel for UnfoldKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.rows.div_ceil(ROWS_PER_TASK)
    }

    fn run(&self, task: usize, io: &Io<'_>, _scratch: &mut [f32]) {
        let Self { channels, rows, taps } = *self;
        for row in task * ROWS_PER_TASK..((task + 1) * ROWS_PER_TASK).min(rows) {
            // SAFETY: each row belongs to one task.
            let output = unsafe { io.output(row * taps * channels..(row + 1) * taps * channels) };
            for (tap, output) in output.chunks_exact_mut(channels).enumerate() {
                match (row + tap).checked_sub(taps / 2).filter(|&source| source < rows) {
                    Some(source) => output.copy_from_slice(&io.input(0)[source * channels..][..channels]),
                    None => output.fill(0.0),
                }
            }
        }
    }
}
