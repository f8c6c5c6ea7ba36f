//! Activations in 8 bits, with a scale for each block, on arm64's dot products or its products of small matrices (i8mm).
//! The two give the same bits.

use std::{arch::aarch64::*, ops::Range};

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::tiles;
use crate::{
    blocks::{BLOCK, Q8, plain_data},
    numbers::PANEL,
    product::{StoredProduct, TILE_ROWS},
    rounding::to_bytes,
    simd::{
        NARROW, Neon, Simd,
        arm::{dot_with_lane, from_halves, multiply_pairs},
    },
};

/// Eight inputs are multiplied at a time.
const OCTETS: usize = BLOCK / 8;
const PAIRS: usize = TILE_ROWS / 2;

/// One block of each of a tile's rows. A vector has two rows.
#[derive(Clone, Copy)]
#[repr(C)]
struct TileBlock {
    octets: [[[i8; 16]; PAIRS]; OCTETS],
    /// Each twice.
    scales: [[f32; 4]; PAIRS],
}

/// One block of each of half a panel's outputs. For matrices a vector has two outputs, and otherwise four.
#[derive(Clone, Copy)]
#[repr(C)]
struct HalfBlock {
    octets: [[[i8; 16]; 4]; OCTETS],
    /// As the lanes of the sums need them.
    scales: [[f32; 4]; 4],
}

plain_data!(TileBlock, HalfBlock);

pub struct ByteProduct<'a> {
    simd: Neon<true>,
    /// `[blocks, tiles]`
    inputs: &'a [TileBlock],
    /// `[blocks, halves]`
    panel: &'a mut [HalfBlock],
}

impl<'a> ByteProduct<'a> {
    /// In floats.
    fn scratch_parts(rows: usize, inputs: usize) -> [usize; 2] {
        [rows.div_ceil(TILE_ROWS) * size_of::<TileBlock>(), 2 * size_of::<HalfBlock>()]
            .map(|bytes| inputs / BLOCK * bytes / size_of::<f32>())
    }

    pub fn scratch_len(rows: usize, inputs: usize) -> usize {
        Self::scratch_parts(rows, inputs).iter().sum()
    }

    /// `activations` is `[inputs, rows]`. A last tile's spare rows stay stale, and their sums are not used.
    pub fn new(simd: Neon<true>, activations: &[f32], inputs: usize, scratch: &'a mut [f32]) -> Self {
        let [tiles_len, panel_len] = Self::scratch_parts(activations.len() / inputs, inputs);
        let (tiles, rest) = scratch.split_at_mut(tiles_len);
        let tiles: &mut [TileBlock] = cast_slice_mut(tiles);
        for (row, values) in activations.chunks_exact(inputs).enumerate() {
            let (pair, side) = (row % TILE_ROWS / 2, row % 2);
            for (block, values) in tiles[row / TILE_ROWS * inputs / BLOCK..].iter_mut().zip(values.as_chunks().0) {
                let (bytes, scale) = to_bytes::<BLOCK>(values);
                for (octets, bytes) in block.octets.iter_mut().zip(bytes.as_chunks::<8>().0) {
                    octets[pair].as_chunks_mut().0[side] = *bytes;
                }
                block.scales[pair].as_chunks_mut().0[side] = [scale; 2];
            }
        }
        Self { simd, inputs: tiles, panel: cast_slice_mut(&mut rest[..panel_len]) }
    }
}

impl StoredProduct for ByteProduct<'_> {
    fn load<S: Simd>(&mut self, _: S, weights: &[u8], panels: usize) {
        let (stored, blocks): (&[Q8], _) = (cast_slice(weights), self.panel.len() / 2);
        assert_eq!((panels, stored.len()), (1, PANEL * blocks));
        for (half, stored) in self.panel.chunks_exact_mut(blocks).zip(stored.chunks_exact(NARROW * blocks)) {
            for (index, packed) in half.iter_mut().enumerate() {
                let outputs = std::array::from_fn(|output| &stored[output * blocks + index]);
                // SAFETY: `self.simd` proves that the CPU has the instructions.
                *packed = unsafe { pack(outputs, self.simd.has_matrices) };
            }
        }
    }

    fn multiply<S: Simd>(&mut self, _: S, rows: Range<usize>, output: &mut [f32]) {
        let blocks = self.panel.len() / 2;
        for tile in tiles(rows.clone()) {
            let inputs = &self.inputs[tile.start / TILE_ROWS * blocks..][..blocks];
            for (half, weights) in self.panel.chunks_exact(blocks).enumerate() {
                // SAFETY: `self.simd` says which instructions the CPU has.
                let totals = unsafe {
                    if self.simd.has_matrices { by_matrices(inputs, weights) } else { by_dots(inputs, weights) }
                };
                for (row, totals) in tile.clone().zip(totals) {
                    output[(row - rows.start) * PANEL + half * NARROW..][..NARROW].copy_from_slice(&totals);
                }
            }
        }
    }
}

#[target_feature(enable = "neon")]
#[inline]
fn pack(outputs: [&Q8; NARROW], for_matrices: bool) -> HalfBlock {
    let mut octets = [[[0; 16]; 4]; OCTETS];
    for (octet, vectors) in octets.iter_mut().enumerate() {
        let eight = |output: usize| outputs[output].values.as_chunks::<8>().0[octet];
        let [a, b, c, d]: [uint32x4_t; 4] = cast(std::array::from_fn::<_, NARROW, _>(eight));
        let by_quad = [vuzp1q_u32(a, b), vuzp2q_u32(a, b), vuzp1q_u32(c, d), vuzp2q_u32(c, d)];
        *vectors = cast(if for_matrices { [a, b, c, d] } else { by_quad });
    }
    let scales = from_halves(cast(outputs.map(|block| block.scale)));
    let by_pair = cast::<_, [[f32; 2]; 4]>(scales).map(|pair| [pair; 2]);
    HalfBlock { octets, scales: if for_matrices { cast(by_pair) } else { cast([scales; 2]) } }
}

/// The twelve sums and twelve totals of a tile leave just enough registers for what is multiplied.
macro_rules! sum_blocks {
    ($inputs:ident, $weights:ident, |$sums:ident, $pair:ident, $vectors:ident| $add:expr, |$index:ident, $of_rows:ident| $row_scales:expr) => {{
        let mut totals = [[vdupq_n_f32(0.0); 4]; PAIRS];
        for (inputs, block) in $inputs.iter().zip($weights) {
            let mut sums = [[vdupq_n_s32(0); 4]; PAIRS];
            for (&pairs, &vectors) in inputs.octets.iter().zip(&block.octets) {
                let $vectors: [int8x16_t; 4] = cast(vectors);
                for ($sums, $pair) in sums.iter_mut().zip(cast::<_, [int8x16_t; PAIRS]>(pairs)) {
                    *$sums = $add;
                }
            }
            for ((totals, sums), $of_rows) in
                totals.iter_mut().zip(sums).zip(cast::<_, [float32x4_t; PAIRS]>(inputs.scales))
            {
                for ($index, total) in totals.iter_mut().enumerate() {
                    let scales = vmulq_f32(cast(block.scales[$index]), $row_scales);
                    *total = vfmaq_f32(*total, vcvtq_f32_s32(sums[$index]), scales);
                }
            }
        }
        totals
    }};
}

#[target_feature(enable = "neon,dotprod")]
fn by_dots(inputs: &[TileBlock], weights: &[HalfBlock]) -> [[f32; NARROW]; TILE_ROWS] {
    cast(sum_blocks!(
        inputs,
        weights,
        |sums, pair, vectors| [
            dot_with_lane::<1>(dot_with_lane::<0>(sums[0], vectors[0], pair), vectors[1], pair),
            dot_with_lane::<1>(dot_with_lane::<0>(sums[1], vectors[2], pair), vectors[3], pair),
            dot_with_lane::<3>(dot_with_lane::<2>(sums[2], vectors[0], pair), vectors[1], pair),
            dot_with_lane::<3>(dot_with_lane::<2>(sums[3], vectors[2], pair), vectors[3], pair),
        ],
        |index, of_rows| if index < 2 { vdupq_laneq_f32::<0>(of_rows) } else { vdupq_laneq_f32::<2>(of_rows) }
    ))
}

#[target_feature(enable = "neon,i8mm")]
fn by_matrices(inputs: &[TileBlock], weights: &[HalfBlock]) -> [[f32; NARROW]; TILE_ROWS] {
    let totals = sum_blocks!(
        inputs,
        weights,
        |sums, pair, vectors| [
            multiply_pairs(sums[0], pair, vectors[0]),
            multiply_pairs(sums[1], pair, vectors[1]),
            multiply_pairs(sums[2], pair, vectors[2]),
            multiply_pairs(sums[3], pair, vectors[3]),
        ],
        |index, of_rows| of_rows
    );
    let squares: [[[[f32; 2]; 2]; 4]; PAIRS] = cast(totals);
    std::array::from_fn(|row| cast(squares[row / 2].map(|square| square[row % 2])))
}
