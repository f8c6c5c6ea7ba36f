//! The innermost loop of every convolution and dense layer: rows of activations times a band of weights.

use std::ops::Range;

use crate::{
    numbers::{Numbers, PANEL},
    simd::{Simd, Vectorized},
};

/// Rows multiplied at once. With one panel, twelve sums fill AVX2's sixteen registers.
pub const TILE_ROWS: usize = 6;
/// Panels multiplied at once on AVX-512: 24 sums, and ten loads for as many multiplications.
pub const BAND: usize = 4;

/// `whole` in the fewest parts of at most `most`, and of even lengths: a short one cannot hide the latency of its sums.
#[inline(always)]
pub(crate) fn even_parts(whole: Range<usize>, most: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let count = whole.len().div_ceil(most);
    let (len, longer) = (whole.len() / count.max(1), whole.len() % count.max(1));
    let start = move |part: usize| whole.start + part * len + part.min(longer);
    (0..count).map(move |part| start(part)..start(part + 1))
}

/// `panels` in the groups that this instruction set multiplies at once, of at most `most`.
#[inline(always)]
pub(crate) fn bands<S: Simd>(panels: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    even_parts(panels, if S::LANES == PANEL { most } else { 1 })
}

/// Evaluates `$body` with `$name` as a constant, which is one of those listed.
macro_rules! with_constant {
    ($value:expr, [$($each:literal)+], |$name:ident| $body:expr) => {
        match $value {
            $($each => {
                const $name: usize = $each;
                $body
            })+
            _ => unreachable!("no tile is so large"),
        }
    };
}

/// Evaluates `$tile` with constants for a tile's rows and, if given, its band's panels.
macro_rules! with_shape {
    ($rows:expr, |$row_count:ident| $tile:expr) => {
        $crate::product::with_constant!($rows, [1 2 3 4 5 6], |$row_count| $tile)
    };
    ($rows:expr, $panels:expr, |$row_count:ident, $panel_count:ident| $tile:expr) => {
        $crate::product::with_constant!($panels, [1 2 3 4], |$panel_count| {
            with_shape!($rows, |$row_count| $tile)
        })
    };
}
pub(crate) use with_constant;
#[cfg(target_arch = "x86_64")]
pub(crate) use with_shape;

/// A way to multiply rows of activations by weights as a file has them, one band after another.
pub(crate) trait StoredProduct {
    /// `weights` is the bytes of `[inputs, PANEL, panels]`.
    fn load<S: Simd>(&mut self, simd: S, weights: &[u8], panels: usize);
    /// `rows` start at a multiple of `TILE_ROWS`, and `output` is `[PANEL, panels, rows]`.
    fn multiply<S: Simd>(&mut self, simd: S, rows: Range<usize>, output: &mut [f32]);
}

/// Rows of activations, `stride` apart. Each is `segments` runs of `segment_len` lanes of 32 bits.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub count: usize,
    pub stride: usize,
    pub segments: usize,
    pub segment_len: usize,
    pub segment_stride: usize,
    pub scales: Scales<'a>,
}

/// What the lanes hold, and for integers, the scale of each row's segments.
#[derive(Clone, Copy)]
pub struct Scales<'a> {
    pub numbers: Numbers,
    pub values: &'a [f32],
    pub stride: usize,
    pub segment_stride: usize,
}

impl<'a> Rows<'a> {
    /// Rows that are each one run of `depth` floats.
    pub fn dense(values: &'a [f32], count: usize, depth: usize, stride: usize) -> Self {
        let scales = Scales { numbers: Numbers::Floats, values: &[], stride: 0, segment_stride: 0 };
        Self { values, count, stride, segments: 1, segment_len: depth, segment_stride: 0, scales }
    }
}

/// Panels, `stride` floats apart.
pub struct Band<'a> {
    weights: &'a [f32],
    panels: usize,
    stride: usize,
    /// The addresses that are fetched meanwhile, for the first panel. The others' lie `upcoming_stride` floats further each.
    upcoming: Range<usize>,
    upcoming_stride: usize,
}

impl<'a> Band<'a> {
    /// Some of the panels in `weights`, of which those that follow are the next to be used.
    pub fn new(weights: &'a [f32], panels: Range<usize>, stride: usize) -> Self {
        let (next, weights) = (weights.as_ptr().wrapping_add(panels.end * stride), &weights[panels.start * stride..]);
        Self { weights, panels: panels.len(), stride, upcoming: 0..0, upcoming_stride: stride }.fetching(next, stride)
    }

    /// With `len` floats from `next` as the next to be used.
    pub fn fetching(self, next: *const f32, len: usize) -> Self {
        Self { upcoming: next.addr()..next.addr() + len * size_of::<f32>(), ..self }
    }

    /// Where the next panels are laid out otherwise than these.
    pub fn apart(self, upcoming_stride: usize) -> Self {
        Self { upcoming_stride, ..self }
    }

    /// Fetches only the share of `rows`, among the `total` that pass over this band.
    pub fn for_rows(self, rows: &Range<usize>, total: usize) -> Self {
        let (start, per_row) = (self.upcoming.start, self.upcoming.len().div_ceil(total));
        Self { upcoming: start + rows.start * per_row..start + rows.end * per_row, ..self }
    }
}

/// `output[row] = rows[row] · band`. Each sum is taken in the order of its inputs, whatever the shape of its tile.
pub struct Product<'a> {
    pub rows: Rows<'a>,
    pub band: Band<'a>,
    /// Rows of `[PANEL, panels]`, `output_stride` apart.
    pub output: &'a mut [f32],
    pub output_stride: usize,
}

impl<'a> Product<'a> {
    /// With the rows of the output side by side.
    pub fn new(rows: Rows<'a>, band: Band<'a>, output: &'a mut [f32]) -> Self {
        Self { output_stride: band.panels * PANEL, rows, band, output }
    }

    #[inline(always)]
    pub fn compute<S: Simd>(self, simd: S) {
        match self.rows.scales.numbers {
            Numbers::Floats => simd.run(InLanes::<1>(self)),
            Numbers::Words => simd.run_integers(InLanes::<2>(self)),
            Numbers::Bytes => simd.run_integers(InLanes::<4>(self)),
        }
    }
}

/// A product with `COUNT` values in each lane.
struct InLanes<'a, const COUNT: usize>(Product<'a>);

impl<const COUNT: usize> Vectorized for InLanes<'_, COUNT> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let Product { rows, band, output, output_stride } = &self.0;
        let &Rows { values, count, stride, segments, segment_len, segment_stride, ref scales } = rows;
        let (depth, panels) = (segments * segment_len, band.panels);
        assert!((count - 1) * stride + (segments - 1) * segment_stride + segment_len <= values.len());
        assert!(
            COUNT == 1 || (count - 1) * scales.stride + (segments - 1) * scales.segment_stride < scales.values.len()
        );
        assert!((panels - 1) * band.stride + (depth + segments * (COUNT / 2)) * PANEL <= band.weights.len());
        assert!((count - 1) * output_stride + panels * PANEL <= output.len());

        let tiles = even_parts(0..count, TILE_ROWS);
        let step = (band.upcoming.len() * unrolled::<S>()).div_ceil(tiles.len() * depth);
        let mut ahead = Prefetch { address: band.upcoming.start, step };
        for tile in tiles {
            // SAFETY: a tile lies within the rows, and the assertions above cover every row and panel.
            unsafe {
                if S::LANES == PANEL {
                    with_shape!(tile.len(), panels, |ROWS, PANELS| {
                        self.tile::<S, ROWS, PANELS>(simd, tile.start, &mut ahead)
                    });
                } else {
                    assert_eq!(panels, 1);
                    with_shape!(tile.len(), |ROWS| self.tile::<S, ROWS, 2>(simd, tile.start, &mut ahead));
                }
            }
        }
    }
}

/// Inputs in one turn of the loop, which also fetches once for each panel.
const fn unrolled<S: Simd>() -> usize {
    S::LANES / 4
}

struct Prefetch {
    address: usize,
    /// In bytes.
    step: usize,
}

impl<const COUNT: usize> InLanes<'_, COUNT> {
    /// # Safety
    /// Rows `first..first + ROWS` lie within the activations, their scales and the output, and the band is `VECTORS` wide.
    #[inline(always)]
    unsafe fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        first: usize,
        ahead: &mut Prefetch,
    ) {
        let Product { rows, band, output, output_stride } = &mut self.0;
        let Rows { values, stride, segments, segment_len, segment_stride, ref scales, .. } = *rows;
        let vector_stride = if S::LANES == PANEL { band.stride } else { S::LANES };
        let mut sums = [[simd.splat(0.0); VECTORS]; ROWS];
        let mut weights = band.weights.as_ptr();
        // SAFETY: the caller's promise.
        unsafe {
            let output = output.as_mut_ptr().add(first * *output_stride);
            macro_rules! across_band {
                ($row:expr) => {{
                    let mut vectors = [simd.splat(0.0); VECTORS];
                    for (index, vector) in vectors.iter_mut().enumerate() {
                        *vector = simd.read($row.add(index * vector_stride));
                    }
                    vectors
                }};
            }
            for segment in 0..segments {
                let (header, mut inputs) = (weights, values.as_ptr().add(segment * segment_stride + first * stride));
                if COUNT > 1 {
                    sums =
                        [if COUNT == 4 { across_band!(header.add(PANEL)) } else { [simd.splat(0.0); VECTORS] }; ROWS];
                    weights = weights.add(COUNT / 2 * PANEL);
                }
                macro_rules! accumulate {
                    () => {
                        let vectors = across_band!(weights);
                        for (row, sums) in sums.iter_mut().enumerate() {
                            let value = simd.splat(*inputs.add(row * stride));
                            for (sum, vector) in sums.iter_mut().zip(vectors) {
                                *sum = match COUNT {
                                    1 => simd.mul_add(value, vector, *sum),
                                    2 => simd.dot_words(value, vector, *sum),
                                    _ => simd.dot_bytes(value, vector, *sum),
                                };
                            }
                        }
                        (weights, inputs) = (weights.add(PANEL), inputs.add(1));
                    };
                }
                for _ in 0..segment_len / unrolled::<S>() {
                    let upcoming = std::ptr::without_provenance::<f32>(ahead.address);
                    for panel in 0..VECTORS * S::LANES / PANEL {
                        simd.prefetch(upcoming.wrapping_add(panel * band.upcoming_stride).cast());
                    }
                    ahead.address += ahead.step;
                    for _ in 0..unrolled::<S>() {
                        accumulate!();
                    }
                }
                if COUNT == 1 {
                    for _ in 0..segment_len % unrolled::<S>() {
                        accumulate!();
                    }
                    continue;
                }
                // The sums fill the registers, so the totals stay in the output.
                let of_outputs = across_band!(header);
                let of_rows = scales.values.as_ptr().add(first * scales.stride + segment * scales.segment_stride);
                for (row, sums) in sums.into_iter().enumerate() {
                    let of_row = simd.splat(*of_rows.add(row * scales.stride));
                    for (index, (sum, of_output)) in sums.into_iter().zip(of_outputs).enumerate() {
                        let total = output.add(row * *output_stride + index * S::LANES);
                        let so_far = if segment == 0 { simd.splat(0.0) } else { simd.read(total) };
                        simd.write(simd.mul_add(simd.mul(simd.to_floats(sum), of_output), of_row, so_far), total);
                    }
                }
            }
            for (row, sums) in sums.into_iter().enumerate().filter(|_| COUNT == 1) {
                for (index, sum) in sums.into_iter().enumerate() {
                    simd.write(sum, output.add(row * *output_stride + index * S::LANES));
                }
            }
        }
    }
}
