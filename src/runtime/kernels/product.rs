//! The innermost loop of every convolution and dense layer: rows of activations times one panel of weights.

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use super::simd::Avx512;
use super::simd::{NARROW, Simd, Vectorized};

/// Output channels in a panel. A panel is stored as `[PANEL, depth]`, so that it is read in one stream.
pub const PANEL: usize = 2 * NARROW;
/// Rows multiplied at once: with two vectors a row, twelve sums fill AVX2's sixteen registers.
pub const TILE_ROWS: usize = 6;
/// On AVX-512. There are registers for more, but rows 4 KiB apart would then push each other out of the cache.
const WIDE_TILE_ROWS: usize = 8;

/// Rows cut into tiles of even heights, because one of fewer than four rows cannot hide the latency of its sums.
#[inline(always)]
pub(super) fn tiles<S: Simd>(rows: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let count = rows.div_ceil(if S::LANES == NARROW { TILE_ROWS } else { WIDE_TILE_ROWS });
    let (height, taller) = (rows / count, rows % count);
    let start = move |tile: usize| tile * height + tile.min(taller);
    (0..count).map(move |tile| start(tile)..start(tile + 1))
}

/// Evaluates `$tile` with `$rows` as a constant, which is the height of one of [`tiles`].
macro_rules! with_height {
    ($height:expr, |$rows:ident| $tile:expr) => {
        with_height!($height, $rows, $tile, 1 2 3 4 5 6 7 8)
    };
    ($height:expr, $rows:ident, $tile:expr, $($each:literal)+) => {
        match $height {
            $($each => {
                const $rows: usize = $each;
                $tile
            })+
            _ => unreachable!("no tile is so tall"),
        }
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use with_height;

/// A way to multiply rows of activations by weights as a file has them, one panel after another.
pub(super) trait StoredProduct {
    /// `weights` is the bytes of `[inputs, PANEL]`.
    fn load<S: Simd>(&mut self, simd: S, weights: &[u8]);
    /// `output` is `[PANEL, rows]`.
    fn multiply<S: Simd>(&mut self, simd: S, rows: Range<usize>, output: &mut [f32]);
}

/// `output[row] = activations[row] · weights`, where a row of activations is `segments` runs of `segment_len` values.
pub struct PanelProduct<'a> {
    pub activations: &'a [f32],
    pub row_stride: usize,
    pub segments: usize,
    pub segment_len: usize,
    pub segment_stride: usize,
    /// `[PANEL, segments * segment_len]`
    pub weights: &'a [f32],
    /// `[PANEL, rows]`
    pub output: &'a mut [f32],
}

impl<'a> PanelProduct<'a> {
    /// For rows that are each one run of values.
    pub fn dense(activations: &'a [f32], row_stride: usize, weights: &'a [f32], output: &'a mut [f32]) -> Self {
        Self {
            activations,
            row_stride,
            segments: 1,
            segment_len: weights.len() / PANEL,
            segment_stride: 0,
            weights,
            output,
        }
    }
}

impl Vectorized for PanelProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        // The panel that follows in memory is the next to be used.
        let upcoming = self.weights.as_ptr_range().end;
        self.multiply(simd, upcoming);
    }
}

/// With the address of the next panel's weights.
impl Vectorized for (PanelProduct<'_>, *const f32) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        self.0.multiply(simd, self.1);
    }
}

impl PanelProduct<'_> {
    #[inline(always)]
    fn multiply<S: Simd>(mut self, simd: S, upcoming: *const f32) {
        let rows = self.output.len() / PANEL;
        let last_row = (rows - 1) * self.row_stride;
        assert!(last_row + (self.segments - 1) * self.segment_stride + self.segment_len <= self.activations.len());
        assert_eq!(self.weights.len(), self.segments * self.segment_len * PANEL);

        // Each tile fetches its share of the upcoming panel.
        let tiles = tiles::<S>(rows);
        let mut ahead = Prefetch { address: upcoming.cast(), step: (PANEL * size_of::<f32>()).div_ceil(tiles.len()) };
        for tile in tiles {
            // SAFETY: a tile lies within the rows, and the assertions above cover every row.
            with_height!(tile.len(), |ROWS| unsafe { self.tile::<S, ROWS>(simd, tile.start, &mut ahead) });
        }
    }
}

struct Prefetch {
    address: *const u8,
    /// Bytes per row of weights.
    step: usize,
}

impl Prefetch {
    #[inline(always)]
    fn two_rows<S: Simd>(&mut self, simd: S) {
        simd.prefetch(self.address);
        self.address = self.address.wrapping_add(2 * self.step);
    }
}

impl PanelProduct<'_> {
    /// # Safety
    /// Rows `first..first + ROWS` lie within the activations and the output, and the weights are a whole panel.
    #[inline(always)]
    unsafe fn tile<S: Simd, const ROWS: usize>(&mut self, simd: S, first: usize, ahead: &mut Prefetch) {
        #[cfg(target_arch = "x86_64")]
        if let Some(wide) = simd.avx512() {
            // SAFETY: the caller's promise.
            return unsafe { self.wide_tile::<ROWS>(wide, first, ahead) };
        }
        assert!(ROWS <= TILE_ROWS);
        let mut sums = [[simd.splat(0.0); 2]; ROWS];
        // SAFETY: the caller's promise.
        unsafe {
            let mut weights = self.weights.as_ptr();
            for segment in 0..self.segments {
                let rows = self.segment::<ROWS>(first, segment);
                macro_rules! accumulate {
                    ($at:expr) => {
                        let (low, high) = (simd.read(weights), simd.read(weights.add(NARROW)));
                        for (sum, row) in sums.iter_mut().zip(rows) {
                            let value = simd.splat(*row.add($at));
                            *sum = [simd.mul_add(value, low, sum[0]), simd.mul_add(value, high, sum[1])];
                        }
                        weights = weights.add(PANEL);
                    };
                }
                let mut at = 0;
                while at + 2 <= self.segment_len {
                    ahead.two_rows(simd);
                    accumulate!(at);
                    accumulate!(at + 1);
                    at += 2;
                }
                if at < self.segment_len {
                    accumulate!(at);
                }
            }
            for (row, [low, high]) in sums.into_iter().enumerate() {
                let output = self.output.as_mut_ptr().add((first + row) * PANEL);
                simd.write(low, output);
                simd.write(high, output.add(NARROW));
            }
        }
    }

    /// Even and odd inputs are summed apart: see [`Avx512::interleave`].
    ///
    /// # Safety
    /// As for [`Self::tile`].
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn wide_tile<const ROWS: usize>(&mut self, simd: Avx512, first: usize, ahead: &mut Prefetch) {
        let mut sums = [[simd.splat(0.0); 2]; ROWS];
        // SAFETY: the caller's promise.
        unsafe {
            let mut weights = self.weights.as_ptr();
            for segment in 0..self.segments {
                let rows = self.segment::<ROWS>(first, segment);
                macro_rules! accumulate {
                    ($second:expr, |$row:ident| $inputs:expr) => {
                        let [low, high] = simd.interleave(simd.read(weights), $second);
                        for (sum, $row) in sums.iter_mut().zip(rows) {
                            let inputs = $inputs;
                            *sum = [simd.mul_add(inputs, low, sum[0]), simd.mul_add(inputs, high, sum[1])];
                        }
                    };
                }
                let mut at = 0;
                while at + 2 <= self.segment_len {
                    ahead.two_rows(simd);
                    accumulate!(simd.read(weights.add(PANEL)), |row| simd.splat_pair(row.add(at)));
                    (weights, at) = (weights.add(2 * PANEL), at + 2);
                }
                if at < self.segment_len {
                    accumulate!(simd.splat(0.0), |row| simd.splat(*row.add(at)));
                    weights = weights.add(PANEL);
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                let [even, odd] = simd.separate(sums);
                simd.write(simd.add(even, odd), self.output.as_mut_ptr().add((first + row) * PANEL));
            }
        }
    }

    /// Where a segment starts in each row from `first`.
    #[inline(always)]
    fn segment<const ROWS: usize>(&self, first: usize, segment: usize) -> [*const f32; ROWS] {
        let start = self.activations.as_ptr().wrapping_add(segment * self.segment_stride);
        std::array::from_fn(|row| start.wrapping_add((first + row) * self.row_stride))
    }
}
