//! The innermost loop of every convolution and dense layer: rows of activations times one panel of weights.

use super::simd::{LANES, Simd, Vectorized};

/// Output channels in a panel. A panel is stored as `[PANEL, depth]`, so that it is read in one stream.
pub const PANEL: usize = 2 * LANES;
/// Rows multiplied at once: with two vectors a row, twelve sums fill AVX2's sixteen registers.
pub const TILE_ROWS: usize = 6;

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
        let tiles = rows.div_ceil(TILE_ROWS);
        let step = (PANEL * size_of::<f32>()).div_ceil(tiles);
        let mut ahead = Prefetch { address: upcoming.cast(), step };
        let mut row = 0;
        for tile in 0..tiles {
            // Even tiles, because one of fewer than four rows cannot hide the latency of its sums.
            let height = (rows - row).div_ceil(tiles - tile);
            // SAFETY: `row + height <= rows`, and the assertions above cover every row.
            unsafe {
                match height {
                    6 => self.tile::<S, 6>(simd, row, &mut ahead),
                    5 => self.tile::<S, 5>(simd, row, &mut ahead),
                    4 => self.tile::<S, 4>(simd, row, &mut ahead),
                    3 => self.tile::<S, 3>(simd, row, &mut ahead),
                    2 => self.tile::<S, 2>(simd, row, &mut ahead),
                    _ => self.tile::<S, 1>(simd, row, &mut ahead),
                }
            }
            row += height;
        }
    }
}

struct Prefetch {
    address: *const u8,
    /// Bytes per row of weights.
    step: usize,
}

impl PanelProduct<'_> {
    /// # Safety
    /// Rows `first..first + ROWS` lie within the activations and the output, and the weights are a whole panel.
    #[inline(always)]
    unsafe fn tile<S: Simd, const ROWS: usize>(&mut self, simd: S, first: usize, ahead: &mut Prefetch) {
        let mut sums = [[simd.splat(0.0); 2]; ROWS];
        // SAFETY: the caller's promise.
        unsafe {
            let mut weights = self.weights.as_ptr();
            for segment in 0..self.segments {
                let start = self.activations.as_ptr().add(first * self.row_stride + segment * self.segment_stride);
                let rows: [*const f32; ROWS] = std::array::from_fn(|row| start.add(row * self.row_stride));
                macro_rules! accumulate {
                    ($at:expr) => {
                        let (low, high) = (simd.read(weights), simd.read(weights.add(LANES)));
                        for (sum, row) in sums.iter_mut().zip(rows) {
                            let value = simd.splat(*row.add($at));
                            *sum = [simd.mul_add(value, low, sum[0]), simd.mul_add(value, high, sum[1])];
                        }
                        weights = weights.add(PANEL);
                    };
                }
                let mut at = 0;
                while at + 2 <= self.segment_len {
                    simd.prefetch(ahead.address);
                    ahead.address = ahead.address.wrapping_add(2 * ahead.step);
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
                simd.write(high, output.add(LANES));
            }
        }
    }
}
