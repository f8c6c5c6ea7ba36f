//! Activations in 8 bits, with a scale for each block, as ggml rounds them. Only with VNNI is that faster than 16.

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
    rounding::{LEAST_SQUARES, ROUNDER},
    simd::{Avx512, BYTE_OFFSET, OFFSETS, Simd, transpose_avx},
};

const QUADS: usize = BLOCK / 4;

/// A block of activations: its values as bytes, then their scale.
type InputBlock = [f32; QUADS + 1];

/// One block of each of a panel's outputs.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct PanelBlock {
    /// Each lane holds the weights of four neighbouring inputs.
    quads: [[__m256; 2]; QUADS],
    scales: [__m256; 2],
    /// Takes back what the offsets add to a sum.
    start: __m512i,
}

pub struct ByteProduct<'a> {
    simd: Avx512,
    inputs: Tiles<'a, InputBlock>,
    /// `[panels, blocks]`
    band: &'a mut [PanelBlock],
    panels: usize,
    ahead: Prefetch,
}

impl<'a> ByteProduct<'a> {
    /// `activations` is `[inputs, rows]`. It needs less scratch than [`super::WordProduct`].
    pub fn new(simd: Avx512, activations: &[f32], inputs: usize, scratch: &'a mut [f32]) -> Self {
        assert!(inputs.is_multiple_of(BLOCK));
        let (mut rounded, rest) = Tiles::within(scratch, activations.len() / inputs, inputs);
        for (row, values) in activations.chunks_exact(inputs).enumerate() {
            // SAFETY: `simd` proves that the CPU has the instructions.
            unsafe { round_row(simd, values, rounded.row_mut(row)) };
        }
        // SAFETY: any bits are valid for vectors.
        let band = unsafe { rest.align_to_mut() }.1;
        Self { simd, inputs: rounded, band, panels: 0, ahead: Prefetch::default() }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    fn pack(&mut self, weights: &[u8]) {
        for (panel, weights) in weights.chunks_exact(weights.len() / self.panels).enumerate() {
            for index in 0..self.inputs.blocks {
                let (values, scales) = across_outputs(weights, index);
                let packed = &mut self.band[index * self.panels + panel];
                packed.scales = scales;
                for (half, &values) in values.as_chunks::<8>().0.iter().enumerate() {
                    for (quad, transposed) in packed.quads.iter_mut().zip(transpose_avx(cast(values))) {
                        quad[half] = transposed;
                    }
                }
                let mut added = _mm512_setzero_si512();
                for quad in packed.quads {
                    added = _mm512_dpbusd_epi32(added, _mm512_set1_epi32(OFFSETS.cast_signed()), cast(quad));
                }
                packed.start = _mm512_sub_epi32(_mm512_setzero_si512(), added);
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    #[inline(never)]
    fn tile<const ROWS: usize, const PANELS: usize>(&mut self, first: usize, output: &mut [[f32; PANEL]]) {
        let simd = self.simd;
        let totals = cleared::<ROWS, PANELS>(output);
        for (inputs, blocks) in self.inputs.at(first).iter().zip(self.band.as_chunks::<PANELS>().0) {
            self.ahead.one_block();
            let mut sums = [blocks.each_ref().map(|block| block.start); ROWS];
            for quad in 0..QUADS {
                for (sums, input) in sums.iter_mut().zip(inputs) {
                    for (sum, block) in sums.iter_mut().zip(blocks) {
                        *sum = _mm512_dpbusd_epi32(*sum, cast(simd.splat(input[quad])), cast(block.quads[quad]));
                    }
                }
            }
            keep_in_place(totals);
            for ((totals, sums), input) in totals.iter_mut().zip(sums).zip(inputs) {
                for ((total, sum), block) in totals.iter_mut().zip(sums).zip(blocks) {
                    let scales = simd.mul(cast(block.scales), simd.splat(input[QUADS]));
                    *total = cast(simd.mul_add(_mm512_cvtepi32_ps(sum), scales, cast(*total)));
                }
            }
        }
    }
}

impl StoredProduct for ByteProduct<'_> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, _: S, weights: &[u8], panels: usize) {
        assert_eq!(weights.len(), panels * PANEL * self.inputs.blocks * BLOCK_BYTES);
        (self.panels, self.ahead) = (panels, Prefetch::after(weights, panels, self.inputs.rows));
        // SAFETY: `self.simd` proves that the CPU has the instructions.
        unsafe { self.pack(weights) };
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, _: S, rows: Range<usize>, output: &mut [f32]) {
        for tile in tiles(rows.clone()) {
            let output = &mut output.as_chunks_mut().0[(tile.start - rows.start) * self.panels..];
            // SAFETY: as above.
            with_shape!(tile.len(), self.panels, |ROWS, PANELS| unsafe {
                self.tile::<ROWS, PANELS>(tile.start, output)
            });
        }
    }
}

/// Sixteen blocks at a time, so that they share the search across lanes and the division.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn round_row<'a>(simd: Avx512, row: &[f32], mut rounded: impl Iterator<Item = &'a mut InputBlock>) {
    for blocks in row.as_chunks::<BLOCK>().0.chunks(PANEL) {
        let mut peaks = [simd.splat(0.0); PANEL];
        for (peak, &values) in peaks.iter_mut().zip(blocks) {
            let [first, second] = cast(values);
            *peak = simd.larger_magnitude(first, _mm512_abs_ps(second));
        }
        let scales = simd.mul_add(simd.across::<true>(&peaks), simd.splat(1.0 / 127.0), simd.splat(LEAST_SQUARES));
        let (factors, scales) = (simd.lanes(simd.div(simd.splat(1.0), scales)), simd.lanes(scales));
        for (index, (&values, block)) in blocks.iter().zip(&mut rounded).enumerate() {
            for (quads, half) in block.as_chunks_mut::<4>().0.iter_mut().zip(cast::<_, [__m512; 2]>(values)) {
                let wholes =
                    simd.mul_add(half, simd.splat(factors[index]), simd.splat(ROUNDER + f32::from(BYTE_OFFSET)));
                *quads = cast(_mm512_cvtepi32_epi8(cast(wholes)));
            }
            block[QUADS] = scales[index];
        }
    }
}
