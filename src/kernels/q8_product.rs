//! A Q8_0 matrix times a few rows, as in a decoder's step, where the time goes into reading the matrix.
//!
//! One core cannot saturate memory from a single stream, which is how ggml reads. Four streams that lie far apart, each
//! with prefetches of its own, can. As in ggml, the rows are quantized to eight bits first.

use std::arch::x86_64::*;

use crate::{
    Io, Kernel,
    integer::{BLOCK, BLOCK_BYTES, InputBlock, is_supported, quantize},
};

const STREAMS: usize = 4;
const PREFETCH_BYTES: usize = 768;
/// With more, multiplying costs more than reading, and ggml's tiles are as fast.
const MOST_ROWS: usize = 4;

/// Input 0 is the rows, and input 1 the bytes of the matrix. A value proves that the CPU has the instructions.
pub struct Q8Product {
    blocks: usize,
    outputs: usize,
    rows: usize,
}

impl Q8Product {
    /// For rows `[depth, rows]` and a matrix `[depth, outputs]`, if this kernel suits them and the CPU.
    pub fn new(depth: usize, outputs: usize, rows: usize) -> Option<Self> {
        let suits = depth.is_multiple_of(BLOCK) && outputs.is_multiple_of(STREAMS) && rows <= MOST_ROWS;
        (is_supported() && suits).then_some(Self { blocks: depth / BLOCK, outputs, rows })
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    fn multiply(&self, task: usize, io: &Io<'_>, inputs: &mut [InputBlock]) {
        for (block, values) in inputs.iter_mut().zip(io.input(0).as_chunks().0) {
            *block = quantize(values);
        }
        let matrix = bytemuck::cast_slice::<f32, u8>(io.input(1)).as_chunks::<BLOCK_BYTES>().0;
        let [start, end] = [task, task + 1].map(|task| self.outputs / STREAMS * task / self.tasks(io.threads()));
        for step in 0..end - start {
            let output = |stream: usize| STREAMS * start + stream * (end - start) + step;
            let mut weights = [&matrix[..0]; STREAMS];
            for (stream, weights) in weights.iter_mut().enumerate() {
                *weights = &matrix[output(stream) * self.blocks..][..self.blocks];
            }
            let input = |row: usize| &inputs[row * self.blocks..][..self.blocks];
            let store = |first_row: usize, sums: &[[f32; STREAMS]]| {
                for (row, sums) in (first_row..).zip(sums) {
                    for (stream, &sum) in sums.iter().enumerate() {
                        let at = row * self.outputs + output(stream);
                        // SAFETY: this task alone has the outputs from `STREAMS * start` to `STREAMS * end`.
                        unsafe { io.output(at..at + 1)[0] = sum };
                    }
                }
            };
            for row in (0..self.rows).step_by(2) {
                if row + 1 < self.rows {
                    store(row, &dot(weights, [input(row), input(row + 1)]));
                } else {
                    store(row, &dot(weights, [input(row)]));
                }
            }
        }
    }
}

impl Kernel for Q8Product {
    /// Few, because each quantizes the rows for itself and long streams are faster.
    fn tasks(&self, threads: usize) -> usize {
        (2 * threads).min(self.outputs / STREAMS)
    }

    fn scratch_len(&self) -> usize {
        self.rows * self.blocks * size_of::<InputBlock>() / size_of::<f32>()
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        // SAFETY: `new` found the instructions.
        unsafe { self.multiply(task, io, scratch.as_chunks_mut().0) }
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn dot<const ROWS: usize>(
    weights: [&[[u8; BLOCK_BYTES]]; STREAMS],
    inputs: [&[InputBlock]; ROWS],
) -> [[f32; STREAMS]; ROWS] {
    let blocks = weights[0].len();
    assert!(weights.iter().all(|row| row.len() == blocks) && inputs.iter().all(|row| row.len() == blocks));
    let mut sums = [[_mm256_setzero_ps(); STREAMS]; ROWS];
    for index in 0..blocks {
        for (stream, blocks) in weights.iter().enumerate() {
            // SAFETY: the assertion covers the index, and 32 bytes follow the scale.
            let (block, values) = unsafe {
                let block = blocks.get_unchecked(index);
                (block, _mm256_loadu_si256(block[2..].as_ptr().cast()))
            };
            _mm_prefetch::<_MM_HINT_T0>(block.as_ptr().wrapping_add(PREFETCH_BYTES).cast());
            let scale = _mm256_cvtph_ps(_mm_set1_epi16(i16::from_le_bytes([block[0], block[1]])));
            for (sums, blocks) in sums.iter_mut().zip(inputs) {
                // SAFETY: the assertion covers the index, and a block starts with 32 bytes of values.
                let (input_scale, input) = unsafe {
                    let block = blocks.get_unchecked(index);
                    (_mm256_set1_ps(block[8]), _mm256_loadu_si256(block.as_ptr().cast()))
                };
                // The multiplication takes one side unsigned, so that side's signs move to the other.
                let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(input), _mm256_sign_epi8(values, input));
                let products = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                sums[stream] = _mm256_fmadd_ps(products, _mm256_mul_ps(scale, input_scale), sums[stream]);
            }
        }
    }
    // Not `map`, which cannot inline a closure that has target features.
    let mut products = [[0.0; STREAMS]; ROWS];
    for (products, sums) in products.iter_mut().zip(sums) {
        *products = totals(sums);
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
