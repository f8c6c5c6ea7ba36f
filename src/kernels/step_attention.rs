//! One query a head against a half-precision KV cache, as in a decoder's step. ggml calls a function for each key of
//! each head, which takes three times as long as reading the cache.

use crate::{
    Io, Kernel,
    attention::exponentiate,
    simd::{NARROW, Simd, Vectorized, WIDEST, dispatch, dispatch_narrow},
};

/// Rows that are multiplied at once, because each sum waits for the one before.
const GROUP: usize = 4;
/// In halves.
const NEAREST_PREFETCH: usize = 2048;
const CACHE_LINE: usize = 32;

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
        let (StepAttentionKernel { head_size, heads, key_heads, capacity, visible, .. }, task, io, scratch) = self;
        let (slot, head_len) = (task / heads, head_size * capacity);
        let start = (slot * key_heads + task % heads / (heads / key_heads)) * head_len;
        let [keys, values] =
            [1, 2].map(|input| &bytemuck::cast_slice::<f32, u16>(io.input(input))[start..][..head_len]);
        let (mask, channels) = (&io.input(3)[slot * visible..][..visible], task * head_size..(task + 1) * head_size);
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
fn multiply<S: Simd>(simd: S, matrix: &[u16], stride: usize, vector: &[f32], products: &mut [f32]) {
    let ahead = NEAREST_PREFETCH.next_multiple_of(GROUP * stride);
    for (step, products) in products.chunks_exact_mut(S::LANES).enumerate() {
        let mut sums = [simd.splat(0.0); WIDEST];
        for (group, totals) in sums[..S::LANES].as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            let rows = &matrix[(step * S::LANES + group * GROUP) * stride..][..(GROUP - 1) * stride + vector.len()];
            let mut sums = [simd.splat(0.0); GROUP];
            for (at, factors) in (0..).step_by(S::LANES).zip(vector.chunks_exact(S::LANES)) {
                for (row, sum) in sums.iter_mut().enumerate() {
                    let address = rows.as_ptr().wrapping_add(row * stride + at);
                    if at.is_multiple_of(CACHE_LINE) {
                        simd.prefetch(address.wrapping_add(ahead).cast());
                    }
                    // SAFETY: the row is as long as `vector`, which has a whole vector here.
                    *sum = simd.mul_add(unsafe { simd.read_halves(address) }, simd.load(factors), *sum);
                }
            }
            *totals = sums;
        }
        simd.store(simd.across::<false>(&sums), products);
    }
}
