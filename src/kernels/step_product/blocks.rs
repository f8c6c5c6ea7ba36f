//! The quantized types, as GGUF files have them, and a block of each times rounded activations.

use std::arch::x86_64::*;

use bytemuck::{Pod, Zeroable, cast};

use crate::integer::{BLOCK, InputBlock, quantize};

pub trait Block: Pod {
    /// The weights in it.
    const LEN: usize;
    type Input: Pod;

    /// # Safety
    /// The CPU has AVX2, FMA and F16C.
    unsafe fn round(values: &[f32]) -> Self::Input;

    /// Adds to each sum, spread over its lanes, this block's product with a row's.
    ///
    /// # Safety
    /// As for [`Self::round`].
    unsafe fn add_products<const ROWS: usize>(&self, inputs: [&Self::Input; ROWS], sums: &mut [__m256; ROWS]);
}

macro_rules! plain_data {
    ($($type:ty),+) => {$(
        // SAFETY: it is arrays of numbers, in C's layout and with no padding.
        unsafe impl Zeroable for $type {}
        // SAFETY: as above.
        unsafe impl Pod for $type {}
    )+};
}
plain_data!(Q8, Q4K, Q6K, LongInput);

/// In every lane.
#[target_feature(enable = "avx2,f16c")]
#[inline]
fn from_half(bytes: [u8; 2]) -> __m256 {
    _mm256_cvtph_ps(_mm_set1_epi16(i16::from_le_bytes(bytes)))
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Q8 {
    scale: [u8; 2],
    values: [u8; BLOCK],
}

impl Block for Q8 {
    const LEN: usize = BLOCK;
    type Input = InputBlock;

    #[inline(always)]
    unsafe fn round(values: &[f32]) -> InputBlock {
        // SAFETY: the caller's promise.
        unsafe { quantize(&values.as_chunks().0[0]) }
    }

    #[inline(always)]
    unsafe fn add_products<const ROWS: usize>(&self, inputs: [&InputBlock; ROWS], sums: &mut [__m256; ROWS]) {
        // SAFETY: the caller's promise.
        unsafe {
            let (scale, weights) = (from_half(self.scale), cast(self.values));
            for (sum, &[values @ .., input_scale]) in sums.iter_mut().zip(inputs) {
                // The multiplication takes one side unsigned, so that side's signs move to the other.
                let pairs =
                    _mm256_maddubs_epi16(_mm256_abs_epi8(cast(values)), _mm256_sign_epi8(weights, cast(values)));
                let products = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                *sum = _mm256_fmadd_ps(products, _mm256_mul_ps(scale, _mm256_set1_ps(input_scale)), *sum);
            }
        }
    }
}

/// Activations for a block of 256 weights, which share one scale.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LongInput {
    values: [[i8; BLOCK]; 8],
    /// Of each 16 values. They carry the offsets of the weights.
    sums: [i16; 16],
    /// In each lane.
    scale: [f32; 8],
}

#[target_feature(enable = "avx2,fma,f16c")]
fn round_long(values: &[f32]) -> LongInput {
    // The bits of floats without their signs are ordered as the floats are, and compare faster.
    let largest = f32::from_bits(values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
    let mut input = LongInput { scale: [largest / 127.0; 8], ..Zeroable::zeroed() };
    for (rounded, values) in input.values.iter_mut().zip(values.as_chunks().0) {
        *rounded = cast(crate::integer::to_bytes(values, largest));
    }
    for (sum, values) in input.sums.iter_mut().zip(input.values.as_flattened().as_chunks::<16>().0) {
        *sum = values.iter().map(|&value| i16::from(value)).sum();
    }
    input
}

/// Adds the products of 32 unsigned weights with their activations, each pair of them times its word of `scales`.
#[target_feature(enable = "avx2")]
#[inline]
fn add_part<const ROWS: usize>(
    totals: &mut [__m256i; ROWS],
    inputs: [&LongInput; ROWS],
    part: usize,
    [weights, scales]: [__m256i; 2],
) {
    for (total, input) in totals.iter_mut().zip(inputs) {
        let pairs = _mm256_maddubs_epi16(weights, cast(input.values[part]));
        *total = _mm256_add_epi32(*total, _mm256_madd_epi16(pairs, scales));
    }
}

/// Eight parts of 32 weights. A weight is `scale * its part's scale * its 4 bits - floor * its part's floor`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Q4K {
    scale: [u8; 2],
    floor: [u8; 2],
    /// Six bits for each part's scale and floor.
    parts: [u8; 12],
    /// Two parts in each: one in the low bits, and the next in the high ones.
    values: [[u8; BLOCK]; 4],
}

impl Block for Q4K {
    const LEN: usize = 256;
    type Input = LongInput;

    #[inline(always)]
    unsafe fn round(values: &[f32]) -> LongInput {
        // SAFETY: the caller's promise.
        unsafe { round_long(values) }
    }

    #[inline(always)]
    unsafe fn add_products<const ROWS: usize>(&self, inputs: [&LongInput; ROWS], sums: &mut [__m256; ROWS]) {
        // The first four of each kind have a byte of their own, and lend its top two bits to the last four.
        let [scales, floors, rest]: [u32; 3] = cast(self.parts);
        let eight = |first: u32, low: u32| {
            u64::from(first & 0x3f3f_3f3f) | u64::from(low & 0x0f0f_0f0f | first >> 2 & 0x3030_3030) << 32
        };
        let [scales, floors] = [eight(scales, rest), eight(floors, rest >> 4)].map(u64::cast_signed);
        // SAFETY: the caller's promise.
        unsafe {
            let (scales, floors, nibble) =
                (_mm256_set1_epi64x(scales), _mm_cvtsi64_si128(floors), _mm256_set1_epi8(0xf));
            let mut totals = [_mm256_setzero_si256(); ROWS];
            for part in 0..8 {
                let both = cast(self.values[part / 2]);
                let weights = _mm256_and_si256(if part % 2 == 0 { both } else { _mm256_srli_epi16::<4>(both) }, nibble);
                let scale = _mm256_shuffle_epi8(scales, _mm256_set1_epi16(i16::from_le_bytes([part as u8, 0x80])));
                add_part(&mut totals, inputs, part, [weights, scale]);
            }
            let floors = _mm256_cvtepu8_epi16(_mm_unpacklo_epi8(floors, floors));
            let (scale, floor) = (from_half(self.scale), from_half(self.floor));
            for ((sum, total), input) in sums.iter_mut().zip(totals).zip(inputs) {
                let offsets = _mm256_mul_ps(floor, _mm256_cvtepi32_ps(_mm256_madd_epi16(floors, cast(input.sums))));
                *sum = _mm256_fmadd_ps(
                    _mm256_fmsub_ps(scale, _mm256_cvtepi32_ps(total), offsets),
                    cast(input.scale),
                    *sum,
                );
            }
        }
    }
}

/// A weight is `scale * the scale of its 16 * (its 6 bits - 32)`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Q6K {
    /// For each half, four parts of 32 weights: the first two in the low four bits, and the others in the high ones.
    low: [[[u8; BLOCK]; 2]; 2],
    /// For each half, the other two bits of all four parts.
    high: [[u8; BLOCK]; 2],
    scales: [i8; 16],
    scale: [u8; 2],
}

impl Block for Q6K {
    const LEN: usize = 256;
    type Input = LongInput;

    #[inline(always)]
    unsafe fn round(values: &[f32]) -> LongInput {
        // SAFETY: the caller's promise.
        unsafe { round_long(values) }
    }

    #[inline(always)]
    unsafe fn add_products<const ROWS: usize>(&self, inputs: [&LongInput; ROWS], sums: &mut [__m256; ROWS]) {
        // SAFETY: the caller's promise.
        unsafe {
            let scales = _mm256_cvtepi8_epi16(cast(self.scales));
            let halves =
                [_mm256_permute2x128_si256::<0x00>(scales, scales), _mm256_permute2x128_si256::<0x11>(scales, scales)];
            let mut totals = [_mm256_setzero_si256(); ROWS];
            for (half, scales) in halves.into_iter().enumerate() {
                let ([first, second], high): ([__m256i; 2], _) = (cast(self.low[half]), cast(self.high[half]));
                let lows = [first, second, _mm256_srli_epi16::<4>(first), _mm256_srli_epi16::<4>(second)];
                let highs =
                    [_mm256_slli_epi16::<4>(high), _mm256_slli_epi16::<2>(high), high, _mm256_srli_epi16::<2>(high)];
                for (part, (low, high)) in lows.into_iter().zip(highs).enumerate() {
                    let low = _mm256_and_si256(low, _mm256_set1_epi8(0x0f));
                    let weights = _mm256_or_si256(low, _mm256_and_si256(high, _mm256_set1_epi8(0x30)));
                    let word = |index: usize| [i16::from_le_bytes([2 * index as u8, 2 * index as u8 + 1]); 8];
                    let scale = _mm256_shuffle_epi8(scales, cast([word(2 * part), word(2 * part + 1)]));
                    add_part(&mut totals, inputs, 4 * half + part, [weights, scale]);
                }
            }
            let scale = from_half(self.scale);
            for ((sum, total), input) in sums.iter_mut().zip(totals).zip(inputs) {
                let total =
                    _mm256_sub_epi32(total, _mm256_slli_epi32::<5>(_mm256_madd_epi16(scales, cast(input.sums))));
                *sum = _mm256_fmadd_ps(_mm256_cvtepi32_ps(total), _mm256_mul_ps(scale, cast(input.scale)), *sum);
            }
        }
    }
}
