//! Q8_0 weights times activations that are rounded to integers, on x64.

mod bytes;
mod words;

use std::{arch::x86_64::*, ops::Range};

use bytemuck::Pod;
pub use bytes::ByteProduct;
pub use words::WordProduct;

use crate::{
    numbers::PANEL,
    product::TILE_ROWS,
    simd::{Avx512, Simd},
};

/// A block of Q8_0 is an F16 scale and this many signed bytes.
pub const BLOCK: usize = 32;
pub const BLOCK_BYTES: usize = 2 + BLOCK;

/// A block of activations: its values as bytes, then their scale.
pub type InputBlock = [f32; BLOCK / size_of::<f32>() + 1];

pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

#[target_feature(enable = "avx2,fma,f16c")]
#[inline]
pub fn quantize(values: &[f32; BLOCK]) -> InputBlock {
    // The bits of floats without their signs are ordered as the floats are, and compare faster.
    let largest = f32::from_bits(values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
    let mut block = [largest / 127.0; _];
    block[..8].copy_from_slice(&bytemuck::cast::<_, [f32; 8]>(to_bytes(values, largest)));
    block
}

/// `largest` becomes 127.
#[target_feature(enable = "avx2,fma,f16c")]
#[inline]
pub fn to_bytes(values: &[f32; BLOCK], largest: f32) -> __m256i {
    let factor = _mm256_set1_ps((127.0 / largest).min(f32::MAX));
    let [a, b, c, d] =
        bytemuck::cast::<_, [__m256; 4]>(*values).map(|part| _mm256_cvtps_epi32(_mm256_mul_ps(part, factor)));
    // Packing works within the halves of a vector, which interleaves the parts.
    let packed = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
    _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
}

/// From whole blocks to their values. ggml's own function takes them one at a time.
#[inline(always)]
pub fn decode(simd: Avx512, stored: &[u8], values: &mut [f32]) {
    for ([low, high, bytes @ ..], values) in
        stored.as_chunks::<BLOCK_BYTES>().0.iter().zip(values.chunks_exact_mut(BLOCK))
    {
        for (half, &bytes) in bytes.as_chunks::<PANEL>().0.iter().enumerate() {
            // SAFETY: `simd` proves that the CPU has the instructions.
            let (scale, wholes) = unsafe {
                let scale = _mm512_cvtph_ps(_mm256_set1_epi16(i16::from_le_bytes([*low, *high])));
                (scale, _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(bytemuck::cast(bytes))))
            };
            simd.store(simd.mul(scale, wholes), &mut values[half * PANEL..]);
        }
    }
}

/// One block of each output of a panel that the file has as rows, and their scales.
#[target_feature(enable = "avx2,f16c")]
#[inline]
fn across_outputs(panel: &[u8], index: usize) -> ([[u8; BLOCK]; PANEL], [__m256; 2]) {
    let stored = panel.as_chunks::<BLOCK_BYTES>().0;
    let (mut values, mut scales) = ([[0; BLOCK]; PANEL], [0_u16; PANEL]);
    for lane in 0..PANEL {
        let [low, high, rest @ ..] = stored[lane * (stored.len() / PANEL) + index];
        (values[lane], scales[lane]) = (rest, u16::from_le_bytes([low, high]));
    }
    let [low, high] = bytemuck::cast(scales);
    (values, [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)])
}

/// Rounded activations, `[TILE_ROWS, blocks, tiles]`: a tile reads them in one stream, at constant offsets.
struct Tiles<'a, Block> {
    values: &'a mut [[Block; TILE_ROWS]],
    blocks: usize,
    rows: usize,
}

impl<'a, Block: Pod> Tiles<'a, Block> {
    /// In floats.
    fn len(rows: usize, inputs: usize) -> usize {
        rows.next_multiple_of(TILE_ROWS) * inputs / BLOCK * size_of::<Block>() / size_of::<f32>()
    }

    /// Takes its room from `scratch`, and returns the rest.
    fn within(scratch: &'a mut [f32], rows: usize, inputs: usize) -> (Self, &'a mut [f32]) {
        let (values, rest) = scratch.split_at_mut(Self::len(rows, inputs));
        (Self { values: bytemuck::cast_slice_mut(values), blocks: inputs / BLOCK, rows }, rest)
    }

    fn row_mut(&mut self, row: usize) -> impl Iterator<Item = &mut Block> {
        self.values[row / TILE_ROWS * self.blocks..][..self.blocks]
            .iter_mut()
            .map(move |tile| &mut tile[row % TILE_ROWS])
    }

    /// The tile that starts at row `first`.
    fn at(&self, first: usize) -> &[[Block; TILE_ROWS]] {
        &self.values[first / TILE_ROWS * self.blocks..][..self.blocks]
    }
}

/// `rows`, which start with a tile, as tiles.
#[inline(always)]
fn tiles(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    assert!(rows.start.is_multiple_of(TILE_ROWS));
    rows.clone().step_by(TILE_ROWS).map(move |first| first..rows.end.min(first + TILE_ROWS))
}

/// Zeroed totals for a tile whose sums fill the registers.
#[inline(always)]
fn cleared<const ROWS: usize, const PANELS: usize>(output: &mut [[f32; PANEL]]) -> &mut [[[f32; PANEL]; PANELS]] {
    let totals = &mut output.as_chunks_mut().0[..ROWS];
    totals.fill([[0.0; PANEL]; PANELS]);
    totals
}

/// Keeps the compiler from moving totals to the stack, where they would straddle cache lines.
#[inline(always)]
fn keep_in_place<T>(totals: &mut [T]) {
    std::hint::black_box(totals.as_mut_ptr());
}

/// The rows that follow a band in the file are the next band. Each block of each tile fetches its share of them.
#[derive(Clone, Copy, Default)]
struct Prefetch {
    address: usize,
    /// For each block.
    bytes: usize,
}

impl Prefetch {
    fn after(weights: &[u8], panels: usize, rows: usize) -> Self {
        let bytes = (panels * PANEL * BLOCK_BYTES).div_ceil(rows.div_ceil(TILE_ROWS));
        Self { address: weights.as_ptr_range().end.addr(), bytes }
    }

    #[target_feature(enable = "sse")]
    #[inline]
    fn one_block(&mut self) {
        for offset in (0..self.bytes).step_by(64) {
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(self.address + offset));
        }
        self.address += self.bytes;
    }
}
