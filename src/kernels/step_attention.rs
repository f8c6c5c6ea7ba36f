//! One query a head against a half-precision KV cache, as in a decoder's step. ggml calls a function for each key of
//! each head, which takes three times as long as reading the cache.

use std::arch::x86_64::*;

use crate::{
    Io, Kernel,
    attention::exponentiate,
    integer,
    simd::{NARROW, Simd, Vectorized, dispatch_narrow},
};

/// Rows that are multiplied at once. They lie far apart, because one core reads several streams faster than one.
const GROUP: usize = 4;
/// In halves. A row of values is too short for the hardware to start fetching ahead.
const NEAREST_PREFETCH: usize = 384;

/// Input 0 is the queries, `[head_size, heads, slots]`, and the output has their shape. Input 1 is the keys,
/// `[head_size, capacity, key_heads, slots]`, input 2 the values, `[capacity, head_size, key_heads, slots]`, and input 3
/// the mask, `[visible, slots]`.
#[derive(Clone, Copy)]
pub struct StepAttentionKernel {
    pub head_size: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub capacity: usize,
    pub visible: usize,
    pub slots: usize,
}

impl StepAttentionKernel {
    /// Whether it suits these sizes and this CPU.
    pub fn is_possible(&self) -> bool {
        integer::is_supported()
            && self.head_size.is_multiple_of(NARROW)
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
        dispatch_narrow((*self, task, io, scratch));
    }
}

impl Vectorized for (StepAttentionKernel, usize, &Io<'_>, &mut [f32]) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (StepAttentionKernel { head_size, heads, key_heads, capacity, visible, .. }, task, io, scratch) = self;
        let (slot, head_len) = (task / heads, head_size * capacity);
        let start = (slot * key_heads + task % heads / (heads / key_heads)) * head_len;
        let [keys, values] =
            [1, 2].map(|input| &bytemuck::cast_slice::<f32, u16>(io.input(input))[start..][..head_len]);
        let (mask, channels) = (&io.input(3)[slot * visible..][..visible], task * head_size..(task + 1) * head_size);
        let seen = mask.iter().rposition(|value| value.is_finite()).unwrap_or(0) + 1;
        let (scores, scale) = (&mut scratch[..seen.next_multiple_of(NARROW)], (head_size as f32).sqrt().recip());
        // SAFETY: `Kernel::run` has found the instructions.
        unsafe { multiply(keys, head_size, &io.input(0)[channels.clone()], scores) };
        scores.iter_mut().zip(mask).for_each(|(score, mask)| *score = *score * scale + mask);
        let reciprocal = exponentiate(simd, scores).recip();
        // What an earlier request left there must not reach even the last digit.
        scores[seen..].fill(0.0);
        // SAFETY: each head of each slot belongs to one task.
        let output = unsafe { io.output(channels) };
        // SAFETY: as for the keys.
        unsafe { multiply(values, capacity, scores, output) };
        output.iter_mut().for_each(|value| *value *= reciprocal);
    }
}

/// The product of `vector` with the start of each row of `matrix`, whose rows are `stride` apart.
#[target_feature(enable = "avx2,fma,f16c")]
fn multiply(matrix: &[u16], stride: usize, vector: &[f32], products: &mut [f32]) {
    let (ahead, apart) = (NEAREST_PREFETCH.max(stride), products.len() / GROUP);
    for step in 0..apart {
        let rows = &matrix[step * stride..][..(GROUP - 1) * apart * stride + vector.len()];
        let mut sums = [_mm256_setzero_ps(); GROUP];
        for (index, &factors) in vector.as_chunks::<NARROW>().0.iter().enumerate() {
            for (row, sum) in sums.iter_mut().enumerate() {
                let address = rows.as_ptr().wrapping_add(row * apart * stride + index * NARROW);
                _mm_prefetch::<_MM_HINT_T0>(address.wrapping_add(ahead).cast());
                // SAFETY: the row is as long as the vector, which has eight values here.
                let values = _mm256_cvtph_ps(unsafe { _mm_loadu_si128(address.cast()) });
                *sum = _mm256_fmadd_ps(values, bytemuck::cast(factors), *sum);
            }
        }
        for (row, total) in crate::step_product::totals(sums).into_iter().enumerate() {
            products[row * apart + step] = total;
        }
    }
}
