//! What the two products of x64 share.

use std::arch::x86_64::*;

use bytemuck::Pod;

use crate::{
    blocks::{BLOCK, Q8},
    numbers::PANEL,
    product::TILE_ROWS,
    simd::{Avx512, Simd},
};

pub const BLOCK_BYTES: usize = size_of::<Q8>();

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
pub fn across_outputs(panel: &[u8], index: usize) -> ([[u8; BLOCK]; PANEL], [__m256; 2]) {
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
pub struct Tiles<'a, Block> {
    values: &'a mut [[Block; TILE_ROWS]],
    pub blocks: usize,
    pub rows: usize,
}

impl<'a, Block: Pod> Tiles<'a, Block> {
    /// In floats.
    pub fn len(rows: usize, inputs: usize) -> usize {
        rows.next_multiple_of(TILE_ROWS) * inputs / BLOCK * size_of::<Block>() / size_of::<f32>()
    }

    /// Takes its room from `scratch`, and returns the rest.
    pub fn within(scratch: &'a mut [f32], rows: usize, inputs: usize) -> (Self, &'a mut [f32]) {
        let (values, rest) = scratch.split_at_mut(Self::len(rows, inputs));
        (Self { values: bytemuck::cast_slice_mut(values), blocks: inputs / BLOCK, rows }, rest)
    }

    pub fn row_mut(&mut self, row: usize) -> impl Iterator<Item = &mut Block> {
        self.values[row / TILE_ROWS * self.blocks..][..self.blocks]
            .iter_mut()
            .map(move |tile| &mut tile[row % TILE_ROWS])
    }

    /// The tile that starts at row `first`.
    pub fn at(&self, first: usize) -> &[[Block; TILE_ROWS]] {
        &self.values[first / TILE_ROWS * self.blocks..][..self.blocks]
    }
}

/// Zeroed totals for a tile whose sums fill the registers.
#[inline(always)]
pub fn cleared<const ROWS: usize, const PANELS: usize>(output: &mut [[f32; PANEL]]) -> &mut [[[f32; PANEL]; PANELS]] {
    let totals = &mut output.as_chunks_mut().0[..ROWS];
    totals.fill([[0.0; PANEL]; PANELS]);
    totals
}

/// Keeps the compiler from moving totals to the stack, where they would straddle cache lines.
#[inline(always)]
pub fn keep_in_place<T>(totals: &mut [T]) {
    std::hint::black_box(totals.as_mut_ptr());
}

/// The rows that follow a band in the file are the next band. Each block of each tile fetches its share of them.
#[derive(Clone, Copy, Default)]
pub struct Prefetch {
    address: usize,
    /// For each block.
    bytes: usize,
}

impl Prefetch {
    pub fn after(weights: &[u8], panels: usize, rows: usize) -> Self {
        let bytes = (panels * PANEL * BLOCK_BYTES).div_ceil(rows.div_ceil(TILE_ROWS));
        Self { address: weights.as_ptr_range().end.addr(), bytes }
    }

    #[target_feature(enable = "sse")]
    #[inline]
    pub fn one_block(&mut self) {
        for offset in (0..self.bytes).step_by(64) {
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(self.address + offset));
        }
        self.address += self.bytes;
    }
}
