//! A quantized matrix times a few rows, as in a decoder's step, where the time goes into reading the matrix.
//!
//! On some CPUs a core cannot saturate memory from one stream, which is how ggml reads. Four streams that lie far apart, each
//! with prefetches of its own, can. As in ggml, the rows are quantized to eight bits first. A row's result does not depend
//! on the other rows.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod inputs;
#[cfg(target_arch = "aarch64")]
mod neon;

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use inputs::Input;

use crate::{
    Io, Kernel, Layout,
    blocks::{Q4K, Q6K, Q8},
    product::with_constant,
    simd::{self, Simd, Vectorized},
};

const STREAMS: usize = 4;
const PREFETCH_BYTES: usize = 2048;
const SMALLEST_SECOND_TASK: usize = 512 << 10;
const CACHE_LINE: usize = 64;

/// An instruction set that has these products.
trait Steps: Simd + Send + Sync + 'static {
    /// A sum that is spread over the lanes of a register.
    type Sum: Pod;
    /// Rows that pass over a block at once. More take further passes, which find it in the cache.
    const ROWS_AT_ONCE: usize;

    fn totals(self, sums: [Self::Sum; STREAMS]) -> [f32; STREAMS];
}

trait Block<S: Steps>: Pod + Send + Sync {
    type Input: Input;

    /// Adds to each sum this block's product with a row's.
    fn add_products<const ROWS: usize>(&self, simd: S, inputs: [&Self::Input; ROWS], sums: &mut [S::Sum; ROWS]);
}

/// For rows `[inputs, rows]` and the bytes of a matrix `[inputs, outputs]`, if a kernel suits them and the CPU.
pub fn step_product(layout: Layout, sizes: [usize; 3]) -> Option<Box<dyn Kernel>> {
    #[cfg(target_arch = "x86_64")]
    return simd::wide()
        .and_then(|wide| for_layout::<_, [Q8; 4]>(wide, layout, sizes))
        .or_else(|| for_layout::<_, Q8>(simd::narrow()?, layout, sizes));
    #[cfg(target_arch = "aarch64")]
    for_layout::<_, Q8>(simd::narrow()?.with_dot_products()?, layout, sizes)
}

fn for_layout<S: Steps, Bytes: Block<S>>(simd: S, layout: Layout, sizes: [usize; 3]) -> Option<Box<dyn Kernel>>
where
    Q4K: Block<S>,
    Q6K: Block<S>,
{
    match layout {
        Layout::ScaledBytes => StepProduct::<S, Bytes>::boxed(simd, sizes),
        Layout::Q4K => StepProduct::<S, Q4K>::boxed(simd, sizes),
        Layout::Q6K => StepProduct::<S, Q6K>::boxed(simd, sizes),
        Layout::Floats | Layout::Other => None,
    }
}

struct StepProduct<S, B> {
    simd: S,
    /// In a row.
    blocks: usize,
    outputs: usize,
    rows: usize,
    block: PhantomData<B>,
}

impl<S: Steps, B: Block<S>> StepProduct<S, B> {
    fn boxed(simd: S, [inputs, outputs, rows]: [usize; 3]) -> Option<Box<dyn Kernel>> {
        let suits = inputs.is_multiple_of(B::Input::LEN) && outputs.is_multiple_of(STREAMS);
        suits.then(|| Box::new(Self { simd, blocks: inputs / B::Input::LEN, outputs, rows, block: PhantomData }) as _)
    }
}

impl<S: Steps, B: Block<S>> Kernel for StepProduct<S, B> {
    /// Few, because long streams are faster. A second for each thread evens out their speeds.
    fn tasks(&self, threads: usize) -> usize {
        let is_large = threads > 1 && self.outputs * self.blocks * size_of::<B>() >= 2 * threads * SMALLEST_SECOND_TASK;
        (if is_large { 2 * threads } else { threads }).min(self.outputs / STREAMS)
    }

    fn scratch_len(&self) -> usize {
        self.rows * self.blocks * size_of::<B::Input>() / size_of::<f32>()
    }

    fn prepare(&self, io: &Io<'_>, scratch: &mut [f32]) {
        self.simd.run(Round::<B::Input> { values: io.input(0), rounded: cast_slice_mut(scratch) });
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        self.simd.run(Multiply { product: self, task, io, inputs: cast_slice(scratch) });
    }
}

struct Round<'a, I> {
    values: &'a [f32],
    rounded: &'a mut [I],
}

impl<I: Input> Vectorized for Round<'_, I> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        for (block, values) in self.rounded.iter_mut().zip(self.values.chunks_exact(I::LEN)) {
            *block = I::round(values);
        }
    }
}

struct Multiply<'a, S: Steps, B: Block<S>> {
    product: &'a StepProduct<S, B>,
    task: usize,
    io: &'a Io<'a>,
    inputs: &'a [B::Input],
}

impl<S: Steps, B: Block<S>> Vectorized for Multiply<'_, S, B> {
    type Output = ();

    #[inline(always)]
    fn run<Same: Simd>(self, _: Same) {
        let Self { product, task, io, inputs } = self;
        let StepProduct { simd, blocks, outputs, rows, .. } = *product;
        let matrix: &[B] = cast_slice(&cast_slice::<f32, u8>(io.input(1))[..outputs * blocks * size_of::<B>()]);
        let [start, end] = [task, task + 1].map(|task| outputs / STREAMS * task / product.tasks(io.threads()));
        for step in 0..end - start {
            let output = |stream: usize| STREAMS * start + stream * (end - start) + step;
            let mut weights = [&matrix[..0]; STREAMS];
            for (stream, weights) in weights.iter_mut().enumerate() {
                *weights = &matrix[output(stream) * blocks..][..blocks];
            }
            let mut first = 0;
            while first < rows {
                with_constant!(S::ROWS_AT_ONCE.min(rows - first), [1 2 3 4], |ROWS| {
                    for (row, sums) in (first..).zip(dot::<S, B, ROWS>(simd, weights, &inputs[first * blocks..])) {
                        for (stream, sum) in sums.into_iter().enumerate() {
                            let at = row * outputs + output(stream);
                            // SAFETY: this task alone has the outputs from `STREAMS * start` to `STREAMS * end`.
                            unsafe { io.output(at..at + 1)[0] = sum };
                        }
                    }
                    first += ROWS;
                });
            }
        }
    }
}

/// `inputs` starts with `ROWS` rows of as many blocks as the weights have.
#[inline(always)]
fn dot<S: Steps, B: Block<S>, const ROWS: usize>(
    simd: S,
    weights: [&[B]; STREAMS],
    inputs: &[B::Input],
) -> [[f32; STREAMS]; ROWS] {
    let blocks = weights[0].len();
    assert!(weights.iter().all(|row| row.len() == blocks) && inputs.len() >= ROWS * blocks);
    let [mut first, mut second, mut third, mut fourth] = [[S::Sum::zeroed(); ROWS]; STREAMS];
    for index in 0..blocks {
        let mut of_rows = [&inputs[0]; ROWS];
        for (row, input) in of_rows.iter_mut().enumerate() {
            // SAFETY: the assertion covers the index.
            *input = unsafe { inputs.get_unchecked(row * blocks + index) };
        }
        // Not a loop, which the compiler leaves rolled for a long block, with the sums in memory.
        macro_rules! add {
            ($($stream:literal: $sums:ident),+) => {$(
                // SAFETY: as above.
                let block = unsafe { weights[$stream].get_unchecked(index) };
                fetch_after(simd, block);
                block.add_products(simd, of_rows, &mut $sums);
            )+};
        }
        add!(0: first, 1: second, 2: third, 3: fourth);
    }
    // Not `map`, whose closure would be compiled without the instruction set.
    let mut products = [[0.0; STREAMS]; ROWS];
    for (row, products) in products.iter_mut().enumerate() {
        *products = simd.totals([first[row], second[row], third[row], fourth[row]]);
    }
    products
}

/// The hardware fetches the few lines that rounding leaves out.
#[inline(always)]
fn fetch_after<B>(simd: impl Simd, block: &B) {
    for line in 0..(size_of::<B>() + CACHE_LINE / 2) / CACHE_LINE {
        simd.prefetch_near(std::ptr::from_ref(block).cast::<u8>().wrapping_add(PREFETCH_BYTES + line * CACHE_LINE));
    }
}
