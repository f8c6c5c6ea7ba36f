//! A quantized matrix times a few rows, as in a decoder's step, where the time goes into reading the matrix.
//!
//! One core cannot saturate memory from a single stream, which is how ggml reads. Four streams that lie far apart, each
//! with prefetches of its own, can. As in ggml, the rows are quantized to eight bits first. A row's result does not depend
//! on the other rows.

mod blocks;

use std::arch::x86_64::*;

use blocks::{Block, Q4K, Q6K, Q8};

use crate::{Io, Kernel, Layout, integer::is_supported, product::with_constant};

const STREAMS: usize = 4;
const PREFETCH_BYTES: usize = 768;
/// Rows that pass over a block at once. More take further passes, which find it in the cache.
const ROWS_AT_ONCE: usize = 2;

/// Input 0 is the rows, and input 1 the bytes of the matrix. A value proves that the CPU has the instructions.
pub struct StepProduct {
    layout: Layout,
    inputs: usize,
    outputs: usize,
    rows: usize,
}

/// Evaluates `$body` with `$block` as the type of a layout's blocks.
macro_rules! with_block {
    ($layout:expr, |$block:ident| $body:expr, $otherwise:expr) => {
        match $layout {
            Layout::ScaledBytes => {
                type $block = Q8;
                $body
            }
            Layout::Q4K => {
                type $block = Q4K;
                $body
            }
            Layout::Q6K => {
                type $block = Q6K;
                $body
            }
            _ => $otherwise,
        }
    };
}

impl StepProduct {
    /// For rows `[inputs, rows]` and a matrix `[inputs, outputs]`, if this kernel suits them and the CPU.
    pub fn new(layout: Layout, inputs: usize, outputs: usize, rows: usize) -> Option<Self> {
        let has_whole_blocks = with_block!(layout, |B| inputs.is_multiple_of(B::LEN), false);
        let suits = is_supported() && has_whole_blocks && outputs.is_multiple_of(STREAMS);
        suits.then_some(Self { layout, inputs, outputs, rows })
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    fn multiply<B: Block>(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        let (blocks, inputs) = (self.inputs / B::LEN, bytemuck::cast_slice_mut::<f32, B::Input>(scratch));
        for (block, values) in inputs.iter_mut().zip(io.input(0).chunks_exact(B::LEN)) {
            // SAFETY: this function has the instructions.
            *block = unsafe { B::round(values) };
        }
        let matrix: &[B] = bytemuck::cast_slice(
            &bytemuck::cast_slice::<f32, u8>(io.input(1))[..self.outputs * blocks * size_of::<B>()],
        );
        let [start, end] = [task, task + 1].map(|task| self.outputs / STREAMS * task / self.tasks(io.threads()));
        for step in 0..end - start {
            let output = |stream: usize| STREAMS * start + stream * (end - start) + step;
            let mut weights = [&matrix[..0]; STREAMS];
            for (stream, weights) in weights.iter_mut().enumerate() {
                *weights = &matrix[output(stream) * blocks..][..blocks];
            }
            for first in (0..self.rows).step_by(ROWS_AT_ONCE) {
                with_constant!(ROWS_AT_ONCE.min(self.rows - first), [1 2], |ROWS| {
                    for (row, sums) in (first..).zip(dot::<B, ROWS>(weights, &inputs[first * blocks..])) {
                        for (stream, sum) in sums.into_iter().enumerate() {
                            let at = row * self.outputs + output(stream);
                            // SAFETY: this task alone has the outputs from `STREAMS * start` to `STREAMS * end`.
                            unsafe { io.output(at..at + 1)[0] = sum };
                        }
                    }
                });
            }
        }
    }
}

impl Kernel for StepProduct {
    /// Few, because each quantizes the rows for itself and long streams are faster.
    fn tasks(&self, threads: usize) -> usize {
        (2 * threads).min(self.outputs / STREAMS)
    }

    fn scratch_len(&self) -> usize {
        let row_bytes = with_block!(self.layout, |B| self.inputs / B::LEN * size_of::<<B as Block>::Input>(), 0);
        self.rows * row_bytes / size_of::<f32>()
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        // SAFETY: `new` found the instructions.
        with_block!(self.layout, |B| unsafe { self.multiply::<B>(task, io, scratch) }, ());
    }
}

/// `inputs` starts with `ROWS` rows of as many blocks as the weights have.
#[target_feature(enable = "avx2,fma,f16c")]
fn dot<B: Block, const ROWS: usize>(weights: [&[B]; STREAMS], inputs: &[B::Input]) -> [[f32; STREAMS]; ROWS] {
    let blocks = weights[0].len();
    assert!(weights.iter().all(|row| row.len() == blocks) && inputs.len() >= ROWS * blocks);
    let mut sums = [[_mm256_setzero_ps(); ROWS]; STREAMS];
    for index in 0..blocks {
        let mut of_rows = [&inputs[0]; ROWS];
        for (row, input) in of_rows.iter_mut().enumerate() {
            // SAFETY: the assertion covers the index.
            *input = unsafe { inputs.get_unchecked(row * blocks + index) };
        }
        for (sums, weights) in sums.iter_mut().zip(weights) {
            // SAFETY: as above.
            let block = unsafe { weights.get_unchecked(index) };
            for line in (0..size_of::<B>()).step_by(64) {
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(block).cast::<i8>().wrapping_add(PREFETCH_BYTES + line));
            }
            // SAFETY: this function has the instructions.
            unsafe { block.add_products(of_rows, sums) };
        }
    }
    // Not `map`, which cannot inline a closure that has target features.
    let mut products = [[0.0; STREAMS]; ROWS];
    for (row, products) in products.iter_mut().enumerate() {
        *products = totals([sums[0][row], sums[1][row], sums[2][row], sums[3][row]]);
    }
    products
}

/// The sum of each vector's lanes.
#[target_feature(enable = "avx")]
#[inline]
pub(crate) fn totals([a, b, c, d]: [__m256; 4]) -> [f32; 4] {
    let halves = _mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d));
    bytemuck::cast(_mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves)))
}
