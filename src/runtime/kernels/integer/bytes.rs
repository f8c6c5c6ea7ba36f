//! Activations in 8 bits, with a scale for each block, as ggml rounds them. Only with VNNI is that faster than 16.

use std::{arch::x86_64::*, ops::Range};

use bytemuck::cast;

use super::{BLOCK, BLOCK_BYTES, InputBlock, Prefetch, eight_outputs, is_supported, quantize};
use crate::runtime::kernels::{
    product::{PANEL, StoredProduct, tiles, with_height},
    simd::{Avx512, Simd, transpose_avx},
};

const QUADS: usize = BLOCK / 4;
/// The multiplication takes one side unsigned, so this is added to each of four activations.
const OFFSETS: u32 = 0x8080_8080;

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
    inputs: &'a [InputBlock],
    panel: &'a mut [PanelBlock],
    ahead: Prefetch,
}

impl<'a> ByteProduct<'a> {
    /// `activations` is `[inputs, rows]`. It needs less scratch than [`super::WordProduct`].
    pub fn new(simd: Avx512, activations: &[f32], inputs: usize, scratch: &'a mut [f32]) -> Self {
        assert!(is_supported() && inputs.is_multiple_of(BLOCK));
        let (rounded, rest) = scratch.split_at_mut(activations.len() / BLOCK * (QUADS + 1));
        let rounded = rounded.as_chunks_mut().0;
        // SAFETY: the CPU has the instructions, and any bits are valid for vectors.
        let panel = unsafe {
            round(activations, rounded);
            &mut rest.align_to_mut().1[..inputs / BLOCK]
        };
        Self { simd, inputs: rounded, panel, ahead: Prefetch::default() }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    fn pack(&mut self, weights: &[u8]) {
        for (index, packed) in self.panel.iter_mut().enumerate() {
            for half in 0..2 {
                let (values, scales) = eight_outputs(weights, half, index);
                packed.scales[half] = scales;
                for (quad, across_outputs) in packed.quads.iter_mut().zip(transpose_avx(cast(values))) {
                    quad[half] = across_outputs;
                }
            }
            let mut added = _mm512_setzero_si512();
            for quad in packed.quads {
                added = _mm512_dpbusd_epi32(added, _mm512_set1_epi32(OFFSETS.cast_signed()), cast(quad));
            }
            packed.start = _mm512_sub_epi32(_mm512_setzero_si512(), added);
        }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    #[inline(never)]
    fn tile<const ROWS: usize>(&mut self, first: usize, output: &mut [[f32; PANEL]]) {
        let (simd, blocks) = (self.simd, self.panel.len());
        let inputs = self.inputs[first * blocks..][..ROWS * blocks].as_ptr();
        let mut totals = [simd.splat(0.0); ROWS];
        for (index, block) in self.panel.iter().enumerate() {
            self.ahead.one_block();
            // SAFETY: `inputs` covers `ROWS` rows, each of as many blocks as the panel.
            let input = |row: usize| unsafe { &*inputs.add(row * blocks + index) };
            let mut sums = [block.start; ROWS];
            for (quad, &weights) in block.quads.iter().enumerate() {
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum = _mm512_dpbusd_epi32(*sum, cast(simd.splat(input(row)[quad])), cast(weights));
                }
            }
            for (row, (total, sum)) in totals.iter_mut().zip(sums).enumerate() {
                let scales = simd.mul(cast(block.scales), simd.splat(input(row)[QUADS]));
                *total = simd.mul_add(_mm512_cvtepi32_ps(sum), scales, *total);
            }
        }
        for (output, total) in output.iter_mut().zip(totals) {
            simd.store(total, output);
        }
    }
}

impl StoredProduct for ByteProduct<'_> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, _: S, weights: &[u8]) {
        assert_eq!(weights.len(), PANEL * self.panel.len() * BLOCK_BYTES);
        // SAFETY: `self.simd` proves that the CPU has the instructions.
        unsafe { self.pack(weights) };
        self.ahead = Prefetch::after::<Avx512>(weights, self.inputs.len() / self.panel.len());
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, _: S, rows: Range<usize>, output: &mut [f32]) {
        for tile in tiles::<Avx512>(rows.len()) {
            let (first, output) = (rows.start + tile.start, &mut output.as_chunks_mut().0[tile]);
            // SAFETY: as above.
            with_height!(output.len(), |ROWS| unsafe { self.tile::<ROWS>(first, output) });
        }
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn round(activations: &[f32], rounded: &mut [InputBlock]) {
    for (block, values) in rounded.iter_mut().zip(activations.as_chunks().0) {
        *block = quantize(values);
        block[..QUADS].iter_mut().for_each(|quad| *quad = f32::from_bits(quad.to_bits() ^ OFFSETS));
    }
}
