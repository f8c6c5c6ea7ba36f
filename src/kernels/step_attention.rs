//! One query a head against a KV cache, as in a decoder's step. ggml calls a function for each key of
//! each head, which takes three times as long as reading the cache.

use bytemuck::Pod;

use crate::{
    Io, Kernel,
    attention::exponentiate,
    simd::{NARROW, Simd, Vectorized, WIDEST, dispatch, dispatch_narrow},
};

/// Rows that are multiplied at once. They lie far apart, because one core reads several streams faster than one.
const GROUP: usize = 4;
/// In bytes.
const NEAREST_PREFETCH: usize = 2048;

/// A number in a cache.
trait Cached: Pod {
    /// # Safety
    /// `pointer` is valid for reading a value for each lane.
    unsafe fn read<S: Simd>(simd: S, pointer: *const Self) -> S::Vector;
}

impl Cached for f32 {
    #[inline(always)]
    unsafe fn read<S: Simd>(simd: S, pointer: *const Self) -> S::Vector {
        // SAFETY: the caller's promise.
        unsafe { simd.read(pointer) }
    }
}

impl Cached for u16 {
    #[inline(always)]
    unsafe fn read<S: Simd>(simd: S, pointer: *const Self) -> S::Vector {
        // SAFETY: the caller's promise.
        unsafe { simd.read_halves(pointer) }
    }
}

/// Input 0 is the queries, `[head_size, heads, slots]`, and the output has their shape. Input 1 is the keys,
/// `[head_size, capacity, key_heads, slots]`, input 2 the values, `[capacity, head_size, key_heads, slots]`, and input 3
/// the mask, `[visible, slots or 1]`.
#[derive(Clone, Copy)]
pub struct StepAttentionKernel {
    pub head_size: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub capacity: usize,
    pub visible: usize,
    pub slots: usize,
    /// Whether the keys and the values are F16, rather than F32.
    pub in_halves: bool,
}

impl StepAttentionKernel {
    /// Whether it suits these sizes.
    pub fn is_possible(&self) -> bool {
        self.head_size.is_multiple_of(NARROW)
            && self.visible.is_multiple_of(NARROW)
            && self.visible <= self.capacity
            && self.heads.is_multiple_of(self.key_heads)
    }
}

impl Kernel for StepAttentionKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.heads * self.slots
    }

    fn scratch_len(&self) -> usize {
        self.visible
    }

    fn reads_halves(&self) -> bool {
        true
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        assert!(self.is_possible());
        let (is_wide, work) =
            ([self.head_size, self.visible].iter().all(|len| len.is_multiple_of(WIDEST)), (*self, task, io, scratch));
        if is_wide { dispatch(work) } else { dispatch_narrow(work) }
    }
}

impl Vectorized for (StepAttentionKernel, usize, &Io<'_>, &mut [f32]) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (kernel, task, io, scratch) = self;
        if kernel.in_halves {
            kernel.attend::<S, u16>(simd, task, io, scratch);
        } else {
            kernel.attend::<S, f32>(simd, task, io, scratch);
        }
    }
}

impl StepAttentionKernel {
    #[inline(always)]
    fn attend<S: Simd, C: Cached>(self, simd: S, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        let Self { head_size, heads, key_heads, capacity, visible, .. } = self;
        let (slot, head_len) = (task / heads, head_size * capacity);
        let start = (slot * key_heads + task % heads / (heads / key_heads)) * head_len;
        let [keys, values] = [1, 2].map(|input| &bytemuck::cast_slice::<f32, C>(io.input(input))[start..][..head_len]);
        let (mask, channels) =
            (&io.input(3)[slot * visible % io.input(3).len()..][..visible], task * head_size..(task + 1) * head_size);
        let seen = mask.iter().rposition(|value| value.is_finite()).unwrap_or(0) + 1;
        let (scores, scale) = (&mut scratch[..seen.next_multiple_of(S::LANES)], (head_size as f32).sqrt().recip());
        multiply(simd, keys, head_size, &io.input(0)[channels.clone()], scores);
        scores.iter_mut().zip(mask).for_each(|(score, mask)| *score = *score * scale + mask);
        let reciprocal = exponentiate(simd, scores).recip();
        // What an earlier request left there must not reach even the last digit.
        scores[seen..].fill(0.0);
        // SAFETY: each head of each slot belongs to one task.
        let output = unsafe { io.output(channels) };
        multiply(simd, values, capacity, scores, output);
        output.iter_mut().for_each(|value| *value *= reciprocal);
    }
}

/// The product of `vector` with the start of each row of `matrix`, whose rows are `stride` apart. Both `vector` and
/// `products` fill whole vectors.
#[inline(always)]
fn multiply<S: Simd, C: Cached>(simd: S, matrix: &[C], stride: usize, vector: &[f32], products: &mut [f32]) {
    let (ahead, apart) = ((NEAREST_PREFETCH / size_of::<C>()).next_multiple_of(stride), products.len() / GROUP);
    assert!((products.len() - 1) * stride + vector.len() <= matrix.len());
    // Each of the streams gives a few of a vector's sums.
    let of_each = S::LANES / GROUP;
    for first in (0..apart).step_by(of_each) {
        let mut totals = [simd.splat(0.0); WIDEST];
        for step in 0..of_each {
            let mut sums = [simd.splat(0.0); GROUP];
            for (index, factors) in vector.chunks_exact(S::LANES).enumerate() {
                for (stream, sum) in sums.iter_mut().enumerate() {
                    let address =
                        matrix.as_ptr().wrapping_add((stream * apart + first + step) * stride + index * S::LANES);
                    simd.prefetch_near(address.wrapping_add(ahead).cast());
                    // SAFETY: the assertion covers every row, as far as `vector` goes.
                    *sum = simd.mul_add(unsafe { C::read(simd, address) }, simd.load(factors), *sum);
                }
            }
            for (stream, sum) in sums.into_iter().enumerate() {
                totals[stream * of_each + step] = sum;
            }
        }
        for (stream, totals) in simd.lanes(simd.across::<false>(&totals)).chunks_exact(of_each).take(GROUP).enumerate()
        {
            products[stream * apart + first..][..of_each].copy_from_slice(totals);
        }
    }
}
