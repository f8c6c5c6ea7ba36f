//! Blocks of weights times rounded activations, 64 at a time.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, bytes_of, cast, cast_slice, pod_read_unaligned};

use super::{
    Block, STREAMS, Steps, avx2,
    inputs::{Input, LongInput, ShortInput},
};
use crate::{
    blocks::{BLOCK, Q4K, Q6K, Q8, plain_data},
    simd::{Avx512, OFFSETS, Simd},
};

impl Steps for Avx512 {
    type Sum = __m512;
    const ROWS_AT_ONCE: usize = 4;

    #[inline(always)]
    fn totals(self, sums: [__m512; STREAMS]) -> [f32; STREAMS] {
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe {
            let mut halves = [_mm256_setzero_ps(); STREAMS];
            for (half, sum) in halves.iter_mut().zip(sums) {
                *half = _mm256_add_ps(_mm512_castps512_ps256(sum), _mm512_extractf32x8_ps::<1>(sum));
            }
            avx2::totals(halves)
        }
    }
}

/// Four blocks take turns from lane to lane, so that one broadcast gives every lane its scale.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FourInputs {
    /// The even quads of each block, and the odd ones.
    quads: [[[u32; 4]; 4]; 2],
    scales: [f32; 4],
}
plain_data!(FourInputs);

impl Input for FourInputs {
    const LEN: usize = 4 * BLOCK;

    #[inline(always)]
    fn round(values: &[f32]) -> Self {
        let mut four = Self::zeroed();
        for index in 0..4 {
            let block = ShortInput::round(&values[index * BLOCK..]);
            four.scales[index] = block.scale;
            for (at, quad) in cast::<_, [u32; 8]>(block.values).into_iter().enumerate() {
                four.quads[at % 2][at / 2][index] = quad ^ OFFSETS;
            }
        }
        four
    }
}

/// The values of two blocks, whose quads take turns.
#[target_feature(enable = "avx512f")]
#[inline]
fn in_turns(pair: &[Q8]) -> __m512i {
    // The first block's values start two bytes in, and the second's end with the pair.
    let bytes: &[u8] = cast_slice(pair);
    let order = _mm512_setr_epi32(0, 24, 1, 25, 2, 26, 3, 27, 4, 28, 5, 29, 6, 30, 7, 31);
    _mm512_permutex2var_epi32(pod_read_unaligned(&bytes[2..66]), order, pod_read_unaligned(&bytes[4..]))
}

impl Block<Avx512> for [Q8; 4] {
    type Input = FourInputs;

    #[inline(always)]
    fn add_products<const ROWS: usize>(&self, _: Avx512, inputs: [&FourInputs; ROWS], sums: &mut [__m512; ROWS]) {
        let halves = i64::from_le_bytes(cast([self[0].scale, self[1].scale, self[2].scale, self[3].scale]));
        // SAFETY: the `Avx512` proves that the CPU has the instructions.
        unsafe {
            let (first, second) = (in_turns(&self[..2]), in_turns(&self[2..]));
            let (even, odd) = (_mm512_unpacklo_epi64(first, second), _mm512_unpackhi_epi64(first, second));
            let (zeros, offsets) = (_mm512_setzero_si512(), cast([OFFSETS; 16]));
            let added = _mm512_dpbusd_epi32(_mm512_dpbusd_epi32(zeros, offsets, even), offsets, odd);
            let (start, scales) = (_mm512_sub_epi32(zeros, added), _mm512_cvtph_ps(_mm256_set1_epi64x(halves)));
            for (sum, input) in sums.iter_mut().zip(inputs) {
                let products = _mm512_dpbusd_epi32(start, cast(input.quads[0]), even);
                let products = _mm512_cvtepi32_ps(_mm512_dpbusd_epi32(products, cast(input.quads[1]), odd));
                *sum =
                    _mm512_fmadd_ps(products, _mm512_mul_ps(scales, _mm512_broadcast_f32x4(cast(input.scales))), *sum);
            }
        }
    }
}

/// Adds the products of 64 unsigned weights with their activations, each pair of them times its word of `scales`.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
#[inline]
fn add_quarter<const ROWS: usize>(
    simd: Avx512,
    totals: &mut [__m512i; ROWS],
    inputs: [&LongInput; ROWS],
    quarter: usize,
    [weights, scales]: [__m512i; 2],
) {
    for (total, input) in totals.iter_mut().zip(inputs) {
        let pairs = _mm512_maddubs_epi16(weights, cast(input.values.as_chunks::<2>().0[quarter]));
        *total = cast(simd.dot_words(cast(pairs), cast(scales), cast(*total)));
    }
}

/// For a shuffle of bytes: word `at` is the byte `first + at / repeats`.
const fn widening(first: usize, repeats: usize) -> [[u8; 2]; 32] {
    let (mut words, mut at) = ([[0; 2]; 32], 0);
    while at < words.len() {
        words[at] = [(first + at / repeats) as u8, 0x80];
        at += 1;
    }
    words
}

impl Block<Avx512> for Q4K {
    type Input = LongInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(&self, simd: Avx512, inputs: [&LongInput; ROWS], sums: &mut [__m512; ROWS]) {
        const SCALES: [[[u8; 2]; 32]; 4] = [widening(0, 16), widening(2, 16), widening(4, 16), widening(6, 16)];
        // SAFETY: the `Avx512` proves that the CPU has the instructions.
        unsafe {
            // As `scales_and_floors` does, in each quarter of a vector.
            let head = _mm512_broadcast_i32x4(pod_read_unaligned(&bytes_of(self)[..16]));
            let low = _mm512_srlv_epi32(_mm512_shuffle_epi32::<0b11_10_11_01>(head), cast([[0, 0, 0, 4]; 4]));
            let high = _mm512_srlv_epi32(_mm512_shuffle_epi32::<0b10_10_01_01>(head), cast([[0, 2, 0, 2]; 4]));
            let high = _mm512_and_si512(high, _mm512_set1_epi8(0x30));
            let parts = _mm512_or_si512(_mm512_and_si512(low, _mm512_set1_epi8(0x0f)), high);

            let mut totals = [_mm512_setzero_si512(); ROWS];
            for (quarter, scales) in SCALES.into_iter().enumerate() {
                let both = _mm512_broadcast_i64x4(cast(self.values[quarter]));
                let weights = _mm512_srlv_epi64(both, cast([[0_u64; 4], [4; 4]]));
                let weights = _mm512_and_si512(weights, _mm512_set1_epi8(0x0f));
                add_quarter(simd, &mut totals, inputs, quarter, [weights, _mm512_shuffle_epi8(parts, cast(scales))]);
            }
            let floors = _mm512_castsi512_si256(_mm512_shuffle_epi8(parts, cast(const { widening(8, 2) })));
            let (scale, floor) = (from_half(self.scale), avx2::from_half(self.floor));
            for ((sum, total), input) in sums.iter_mut().zip(totals).zip(inputs) {
                let offsets = _mm256_mul_ps(floor, _mm256_cvtepi32_ps(_mm256_madd_epi16(floors, cast(input.sums))));
                let products = _mm512_fmsub_ps(scale, _mm512_cvtepi32_ps(total), _mm512_zextps256_ps512(offsets));
                *sum = _mm512_fmadd_ps(products, _mm512_set1_ps(input.scale[0]), *sum);
            }
        }
    }
}

impl Block<Avx512> for Q6K {
    type Input = LongInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(&self, simd: Avx512, inputs: [&LongInput; ROWS], sums: &mut [__m512; ROWS]) {
        // SAFETY: the `Avx512` proves that the CPU has the instructions.
        unsafe {
            let scales = _mm256_cvtepi8_epi16(cast(self.scales));
            let mut totals = [_mm512_setzero_si512(); ROWS];
            for quarter in 0..4 {
                let (low, high) = (cast(self.low[quarter / 2]), _mm512_broadcast_i64x4(cast(self.high[quarter / 2])));
                let (low, high) = match quarter % 2 {
                    0 => (low, _mm512_sllv_epi64(high, cast([[4_u64; 4], [2; 4]]))),
                    _ => (_mm512_srli_epi64::<4>(low), _mm512_srlv_epi64(high, cast([[0_u64; 4], [2; 4]]))),
                };
                let low = _mm512_and_si512(low, _mm512_set1_epi8(0x0f));
                let weights = _mm512_or_si512(low, _mm512_and_si512(high, _mm512_set1_epi8(0x30)));
                let first = 4 * quarter as i16;
                let words = cast([[first; 8], [first + 1; 8], [first + 2; 8], [first + 3; 8]]);
                let scales = _mm512_permutexvar_epi16(words, _mm512_castsi256_si512(scales));
                add_quarter(simd, &mut totals, inputs, quarter, [weights, scales]);
            }
            let scale = from_half(self.scale);
            for ((sum, total), input) in sums.iter_mut().zip(totals).zip(inputs) {
                let offsets = _mm256_slli_epi32::<5>(_mm256_madd_epi16(scales, cast(input.sums)));
                let total = _mm512_cvtepi32_ps(_mm512_sub_epi32(total, _mm512_zextsi256_si512(offsets)));
                *sum = _mm512_fmadd_ps(total, _mm512_mul_ps(scale, _mm512_set1_ps(input.scale[0])), *sum);
            }
        }
    }
}

/// In every lane.
#[target_feature(enable = "avx512f")]
#[inline]
fn from_half(bytes: [u8; 2]) -> __m512 {
    _mm512_cvtph_ps(_mm256_set1_epi16(i16::from_le_bytes(bytes)))
}
