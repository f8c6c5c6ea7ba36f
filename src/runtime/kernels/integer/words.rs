//! Activations in 16 bits, with one scale for each row.
//!
//! One `vpmaddwd` does sixteen multiplications and leaves the sums to the adders, which is a third faster than fused
//! multiply-adds. VNNI also sums, and is twice as fast.

use std::{arch::x86_64::*, ops::Range};

use bytemuck::cast;

use super::{BLOCK, BLOCK_BYTES, Prefetch, eight_outputs, is_supported};
use crate::runtime::kernels::{
    product::{PANEL, StoredProduct, TILE_ROWS, tiles, with_height},
    simd::{Avx512, Simd, transpose_avx},
};

/// Keeps the rows of a tile in different cache sets.
const ROW_PADDING: usize = 32;

/// One block of each of a panel's outputs, in two vectors of eight outputs.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct PanelBlock {
    /// Each lane holds the weights of two neighbouring inputs.
    pairs: [[__m256i; 2]; BLOCK / 2],
    scales: [__m256; 2],
}

/// Rows of activations, each scaled to fill 16 bits, and room for a panel of weights.
pub struct WordProduct<'a> {
    values: &'a [i16],
    scales: &'a [f32],
    panel: &'a mut [PanelBlock],
    ahead: Prefetch,
}

impl<'a> WordProduct<'a> {
    /// In floats, with room to align the panel.
    pub fn scratch_len(rows: usize, inputs: usize) -> usize {
        (inputs / BLOCK * size_of::<PanelBlock>() + align_of::<PanelBlock>()) / size_of::<f32>()
            + rows * ((inputs + ROW_PADDING) / 2 + 1)
    }

    /// `activations` is `[inputs, rows]`.
    pub fn new(activations: &[f32], inputs: usize, scratch: &'a mut [f32]) -> Self {
        assert!(is_supported() && inputs.is_multiple_of(BLOCK));
        let rows = activations.len() / inputs;
        let (panel, rest) = scratch.split_at_mut(Self::scratch_len(0, inputs));
        let (scales, rest) = rest.split_at_mut(rows);
        // SAFETY: any bits are valid for vectors.
        let panel = &mut unsafe { panel.align_to_mut() }.1[..inputs / BLOCK];
        let values = &mut bytemuck::cast_slice_mut(rest)[..rows * (inputs + ROW_PADDING)];
        let rounded = values.chunks_exact_mut(inputs + ROW_PADDING).zip(&mut *scales);
        for (row, (values, scale)) in activations.chunks_exact(inputs).zip(rounded) {
            // SAFETY: the CPU has the instructions.
            *scale = unsafe { round_row(row, values) };
        }
        Self { values, scales, panel, ahead: Prefetch::default() }
    }

    #[target_feature(enable = "avx2,f16c")]
    fn pack(&mut self, weights: &[u8]) {
        for (index, packed) in self.panel.iter_mut().enumerate() {
            for half in 0..2 {
                let (values, scales) = eight_outputs(weights, half, index);
                packed.scales[half] = scales;
                let mut widened = [[_mm256_setzero_ps(); 8]; 2];
                for (lane, values) in values.into_iter().enumerate() {
                    for (widened, bytes) in widened.iter_mut().zip(cast::<_, [__m128i; 2]>(values)) {
                        widened[lane] = cast(_mm256_cvtepi8_epi16(bytes));
                    }
                }
                for (pairs, widened) in packed.pairs.as_chunks_mut::<8>().0.iter_mut().zip(widened) {
                    for (pair, across_outputs) in pairs.iter_mut().zip(transpose_avx(widened)) {
                        pair[half] = _mm256_castps_si256(across_outputs);
                    }
                }
            }
        }
    }

    /// `rows` rows from `first`, and how far apart they are.
    fn rows(&self, first: usize, rows: usize) -> (*const i16, usize) {
        let stride = self.panel.len() * BLOCK + ROW_PADDING;
        (self.values[first * stride..][..rows * stride].as_ptr(), stride)
    }

    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    fn tile<const ROWS: usize>(&self, first: usize, output: &mut [[f32; PANEL]], ahead: &mut Prefetch) {
        assert!(ROWS <= TILE_ROWS);
        let (values, stride) = self.rows(first, ROWS);
        let mut totals = [[_mm256_setzero_ps(); 2]; ROWS];
        for (index, block) in self.panel.iter().enumerate() {
            ahead.one_block();
            // A block's sum stays below 2^27.
            let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
            for (pair, &[low, high]) in block.pairs.iter().enumerate() {
                for (row, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: the pair lies within its row, and `values` covers `ROWS` rows.
                    let both =
                        unsafe { values.add(row * stride + index * BLOCK + 2 * pair).cast::<i32>().read_unaligned() };
                    let both = _mm256_set1_epi32(both);
                    sum[0] = _mm256_add_epi32(sum[0], _mm256_madd_epi16(both, low));
                    sum[1] = _mm256_add_epi32(sum[1], _mm256_madd_epi16(both, high));
                }
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                for half in 0..2 {
                    total[half] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(sum[half]), block.scales[half], total[half]);
                }
            }
        }
        for ((output, total), &scale) in output.iter_mut().zip(totals).zip(&self.scales[first..]) {
            for (output, total) in output.as_chunks_mut::<8>().0.iter_mut().zip(total) {
                // SAFETY: there is room for eight floats.
                unsafe { _mm256_storeu_ps(output.as_mut_ptr(), _mm256_mul_ps(total, _mm256_set1_ps(scale))) };
            }
        }
    }

    /// The same sums, four inputs at a time: see [`Avx512::interleave`].
    #[target_feature(enable = "avx512f,avx512vnni")]
    #[inline(never)]
    fn wide_tile<const ROWS: usize>(
        &self,
        simd: Avx512,
        first: usize,
        output: &mut [[f32; PANEL]],
        ahead: &mut Prefetch,
    ) {
        let (values, stride) = self.rows(first, ROWS);
        let mut totals = [simd.splat(0.0); ROWS];
        for (index, block) in self.panel.iter().enumerate() {
            ahead.one_block();
            let mut sums = [[_mm512_setzero_si512(); 2]; ROWS];
            for (quad, &pairs) in block.pairs.as_chunks::<2>().0.iter().enumerate() {
                let [earlier, later] = cast(pairs);
                let weights: [__m512i; 2] = cast(simd.interleave(earlier, later));
                for (row, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: the four lie within their row, and `values` covers `ROWS` rows.
                    let inputs =
                        cast(unsafe { simd.splat_pair(values.add(row * stride + index * BLOCK + 4 * quad).cast()) });
                    *sum = [
                        _mm512_dpwssd_epi32(sum[0], inputs, weights[0]),
                        _mm512_dpwssd_epi32(sum[1], inputs, weights[1]),
                    ];
                }
            }
            for (total, sums) in totals.iter_mut().zip(sums) {
                let [even, odd] = cast(simd.separate(cast(sums)));
                *total = simd.mul_add(_mm512_cvtepi32_ps(_mm512_add_epi32(even, odd)), cast(block.scales), *total);
            }
        }
        for ((output, total), &scale) in output.iter_mut().zip(totals).zip(&self.scales[first..]) {
            simd.store(simd.mul(total, simd.splat(scale)), output);
        }
    }
}

impl StoredProduct for WordProduct<'_> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, _: S, weights: &[u8]) {
        assert_eq!(weights.len(), PANEL * self.panel.len() * BLOCK_BYTES);
        // SAFETY: `new` has checked that the CPU has the instructions.
        unsafe { self.pack(weights) };
        self.ahead = Prefetch::after::<S>(weights, self.scales.len());
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, rows: Range<usize>, output: &mut [f32]) {
        let mut ahead = std::mem::take(&mut self.ahead);
        for tile in tiles::<S>(rows.len()) {
            let (first, output) = (rows.start + tile.start, &mut output.as_chunks_mut().0[tile]);
            // SAFETY: as above, and `wide` proves that the CPU has its own.
            with_height!(output.len(), |ROWS| unsafe {
                match simd.avx512() {
                    Some(wide) => self.wide_tile::<ROWS>(wide, first, output, &mut ahead),
                    None => self.tile::<ROWS>(first, output, &mut ahead),
                }
            });
        }
        self.ahead = ahead;
    }
}

/// Returns what the integers are to be multiplied by, which is not finite if a value is not.
#[target_feature(enable = "avx2")]
fn round_row(row: &[f32], rounded: &mut [i16]) -> f32 {
    // Without their signs, floats are ordered as their bits are.
    let peak = f32::from_bits(row.iter().fold(0, |peak, value| peak.max(value.abs().to_bits())));
    let scale = (peak / f32::from(i16::MAX)).clamp(f32::MIN_POSITIVE, f32::INFINITY);
    let factor = _mm256_set1_ps(scale.recip());
    for (values, rounded) in row.as_chunks::<16>().0.iter().zip(rounded.as_chunks_mut::<16>().0) {
        // SAFETY: both hold sixteen values.
        unsafe {
            let low = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(values.as_ptr()), factor));
            let high = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(values[8..].as_ptr()), factor));
            let in_order = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(low, high));
            _mm256_storeu_si256(rounded.as_mut_ptr().cast(), in_order);
        }
    }
    scale
}
