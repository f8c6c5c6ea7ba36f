//! Activations in 16 bits, with one scale for each row.
//!
//! One `vpmaddwd` does sixteen multiplications and leaves the sums to the adders, which is a third faster than fused
//! multiply-adds. VNNI also sums, and is twice as fast.

use std::{arch::x86_64::*, ops::Range};

use bytemuck::cast;

use super::{
    tiles,
    x64::{BLOCK_BYTES, Prefetch, Tiles, across_outputs, cleared, keep_in_place},
};
use crate::{
    blocks::BLOCK,
    numbers::PANEL,
    product::{StoredProduct, with_shape},
    simd::{Avx2, Avx512, Simd, transpose_avx},
};

/// A block of activations, as pairs of neighbours.
type Pairs = [i32; BLOCK / 2];

/// One block of each of a panel's outputs, in two vectors of eight outputs.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct PanelBlock {
    /// Each lane holds the weights of two neighbouring inputs.
    pairs: [[__m256i; 2]; BLOCK / 2],
    scales: [__m256; 2],
}

/// Rows of activations, each scaled to fill 16 bits, and room for a band of weights.
pub struct WordProduct<'a> {
    inputs: Tiles<'a, Pairs>,
    scales: &'a [f32],
    /// `[panels, blocks]`
    band: &'a mut [PanelBlock],
    panels: usize,
    ahead: Prefetch,
}

impl<'a> WordProduct<'a> {
    /// In floats, with room to align the band.
    pub fn scratch_len(rows: usize, inputs: usize, panels: usize) -> usize {
        (panels * inputs / BLOCK * size_of::<PanelBlock>() + align_of::<PanelBlock>()) / size_of::<f32>()
            + Tiles::<Pairs>::len(rows, inputs)
            + rows
    }

    /// `activations` is `[inputs, rows]`.
    pub fn new(activations: &[f32], inputs: usize, scratch: &'a mut [f32]) -> Self {
        assert!(Avx2::detect().is_some() && inputs.is_multiple_of(BLOCK));
        let rows = activations.len() / inputs;
        let (mut rounded, rest) = Tiles::within(scratch, rows, inputs);
        let (scales, rest) = rest.split_at_mut(rows);
        // SAFETY: any bits are valid for vectors.
        let band = unsafe { rest.align_to_mut() }.1;
        for (row, (values, scale)) in activations.chunks_exact(inputs).zip(&mut *scales).enumerate() {
            // SAFETY: the CPU has the instructions.
            *scale = unsafe { round_row(values, rounded.row_mut(row)) };
        }
        Self { inputs: rounded, scales, band, panels: 0, ahead: Prefetch::default() }
    }

    #[target_feature(enable = "avx2,f16c")]
    fn pack(&mut self, weights: &[u8]) {
        assert_eq!(self.panels, 1);
        for (index, packed) in self.band[..self.inputs.blocks].iter_mut().enumerate() {
            let (values, scales) = across_outputs(weights, index);
            packed.scales = scales;
            for (half, values) in values.as_chunks::<8>().0.iter().enumerate() {
                let mut widened = [[_mm256_setzero_ps(); 8]; 2];
                for (lane, &values) in values.iter().enumerate() {
                    for (widened, bytes) in widened.iter_mut().zip(cast::<_, [__m128i; 2]>(values)) {
                        widened[lane] = cast(_mm256_cvtepi8_epi16(bytes));
                    }
                }
                for (pairs, widened) in packed.pairs.as_chunks_mut::<8>().0.iter_mut().zip(widened) {
                    for (pair, transposed) in pairs.iter_mut().zip(transpose_avx(widened)) {
                        pair[half] = _mm256_castps_si256(transposed);
                    }
                }
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512bw")]
    fn wide_pack(&mut self, simd: Avx512, weights: &[u8]) {
        for (panel, weights) in weights.chunks_exact(weights.len() / self.panels).enumerate() {
            for index in 0..self.inputs.blocks {
                let (values, scales) = across_outputs(weights, index);
                let mut widened = [simd.splat(0.0); PANEL];
                for (widened, values) in widened.iter_mut().zip(values) {
                    *widened = cast(_mm512_cvtepi8_epi16(cast(values)));
                }
                self.band[index * self.panels + panel] =
                    PanelBlock { pairs: cast(simd.transpose_wide(widened)), scales };
            }
        }
    }

    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    fn tile<const ROWS: usize>(&self, first: usize, output: &mut [[f32; PANEL]], ahead: &mut Prefetch) {
        let mut totals = [[_mm256_setzero_ps(); 2]; ROWS];
        for (inputs, block) in self.inputs.at(first).iter().zip(&*self.band) {
            ahead.one_block();
            // A block's sum stays below 2^27.
            let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
            for (pair, &[low, high]) in block.pairs.iter().enumerate() {
                for (sum, input) in sums.iter_mut().zip(inputs) {
                    let both = _mm256_set1_epi32(input[pair]);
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

    /// The same sums for a whole band. They fill the registers, so the totals stay in the output.
    #[target_feature(enable = "avx512f,avx512vnni")]
    #[inline(never)]
    fn wide_tile<const ROWS: usize, const PANELS: usize>(
        &self,
        simd: Avx512,
        first: usize,
        output: &mut [[f32; PANEL]],
        ahead: &mut Prefetch,
    ) {
        let totals = cleared::<ROWS, PANELS>(output);
        for (inputs, blocks) in self.inputs.at(first).iter().zip(self.band.as_chunks::<PANELS>().0) {
            ahead.one_block();
            let mut sums = [[simd.splat(0.0); PANELS]; ROWS];
            for pair in 0..BLOCK / 2 {
                for (sums, input) in sums.iter_mut().zip(inputs) {
                    for (sum, block) in sums.iter_mut().zip(blocks) {
                        *sum = simd.dot_words(simd.splat(cast(input[pair])), cast(block.pairs[pair]), *sum);
                    }
                }
            }
            keep_in_place(totals);
            for (totals, sums) in totals.iter_mut().zip(sums) {
                for ((total, sum), block) in totals.iter_mut().zip(sums).zip(blocks) {
                    *total = cast(simd.mul_add(simd.to_floats(sum), cast(block.scales), cast(*total)));
                }
            }
        }
        for (totals, &scale) in totals.iter_mut().zip(&self.scales[first..]) {
            for total in totals {
                *total = cast(simd.mul(cast(*total), simd.splat(scale)));
            }
        }
    }
}

impl StoredProduct for WordProduct<'_> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, weights: &[u8], panels: usize) {
        assert_eq!(weights.len(), panels * PANEL * self.inputs.blocks * BLOCK_BYTES);
        (self.panels, self.ahead) = (panels, Prefetch::after(weights, panels, self.inputs.rows));
        // SAFETY: `new` has checked that the CPU has the instructions, and `wide` proves that it has its own.
        unsafe {
            match simd.avx512() {
                Some(wide) => self.wide_pack(wide, weights),
                None => self.pack(weights),
            }
        }
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, rows: Range<usize>, output: &mut [f32]) {
        let mut ahead = self.ahead;
        for tile in tiles(rows.clone()) {
            let output = &mut output.as_chunks_mut().0[(tile.start - rows.start) * self.panels..];
            // SAFETY: as above.
            unsafe {
                match simd.avx512() {
                    Some(wide) => with_shape!(tile.len(), self.panels, |ROWS, PANELS| {
                        self.wide_tile::<ROWS, PANELS>(wide, tile.start, output, &mut ahead)
                    }),
                    None => with_shape!(tile.len(), |ROWS| self.tile::<ROWS>(tile.start, output, &mut ahead)),
                }
            }
        }
        self.ahead = ahead;
    }
}

/// Returns what the integers are to be multiplied by, which is not finite if a value is not.
#[target_feature(enable = "avx2")]
fn round_row<'a>(row: &[f32], rounded: impl Iterator<Item = &'a mut Pairs>) -> f32 {
    // Without their signs, floats are ordered as their bits are.
    let peak = f32::from_bits(row.iter().fold(0, |peak, value| peak.max(value.abs().to_bits())));
    let scale = (peak / f32::from(i16::MAX)).clamp(f32::MIN_POSITIVE, f32::INFINITY);
    let factor = _mm256_set1_ps(scale.recip());
    for (values, rounded) in row.as_chunks::<BLOCK>().0.iter().zip(rounded) {
        for (&values, rounded) in values.as_chunks::<16>().0.iter().zip(rounded.as_chunks_mut::<8>().0) {
            let [low, high] = cast(values);
            let (low, high) = (_mm256_mul_ps(low, factor), _mm256_mul_ps(high, factor));
            let packed = _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high));
            *rounded = cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(packed));
        }
    }
    scale
}
