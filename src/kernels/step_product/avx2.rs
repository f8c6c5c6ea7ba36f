//! Blocks of weights times rounded activations, 32 at a time.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{
    Block, STREAMS, Steps,
    inputs::{LongInput, ShortInput},
};
use crate::{
    blocks::{Q4K, Q6K, Q8},
    simd::Avx2,
};

impl Steps for Avx2 {
    type Sum = __m256;
    const ROWS_AT_ONCE: usize = 2;

    #[inline(always)]
    fn totals(self, sums: [__m256; STREAMS]) -> [f32; STREAMS] {
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe { totals(sums) }
    }
}

/// The sum of each vector's lanes.
#[target_feature(enable = "avx")]
#[inline]
pub fn totals([a, b, c, d]: [__m256; 4]) -> [f32; 4] {
    let halves = _mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d));
    cast(_mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves)))
}

/// In every lane.
#[target_feature(enable = "avx2,f16c")]
#[inline]
pub fn from_half(bytes: [u8; 2]) -> __m256 {
    _mm256_cvtph_ps(_mm_set1_epi16(i16::from_le_bytes(bytes)))
}

impl Block<Avx2> for Q8 {
    type Input = ShortInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(&self, _: Avx2, inputs: [&ShortInput; ROWS], sums: &mut [__m256; ROWS]) {
        // SAFETY: the `Avx2` proves that the CPU has the instructions.
        unsafe {
            let (scale, weights) = (from_half(self.scale), cast(self.values));
            for (sum, &ShortInput { values, scale: input_scale }) in sums.iter_mut().zip(inputs) {
                // The multiplication takes one side unsigned, so that side's signs move to the other.
                let pairs =
                    _mm256_maddubs_epi16(_mm256_abs_epi8(cast(values)), _mm256_sign_epi8(weights, cast(values)));
                let products = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                *sum = _mm256_fmadd_ps(products, _mm256_mul_ps(scale, _mm256_set1_ps(input_scale)), *sum);
            }
        }
    }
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

impl Block<Avx2> for Q4K {
    type Input = LongInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(&self, _: Avx2, inputs: [&LongInput; ROWS], sums: &mut [__m256; ROWS]) {
        let [scales, floors] = self.scales_and_floors().map(u64::cast_signed);
        // SAFETY: the `Avx2` proves that the CPU has the instructions.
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

impl Block<Avx2> for Q6K {
    type Input = LongInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(&self, _: Avx2, inputs: [&LongInput; ROWS], sums: &mut [__m256; ROWS]) {
        // SAFETY: the `Avx2` proves that the CPU has the instructions.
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
