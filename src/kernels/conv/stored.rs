//! Dense layers whose weights stay in the file, in its type and layout. Each band is decoded and transposed as it is
//! needed, which a block of many rows hardly notices.

use std::ops::Range;

use super::Block;
#[cfg(target_arch = "x86_64")]
use crate::integer;
#[cfg(target_arch = "x86_64")]
use crate::integer::ByteProduct;
#[cfg(target_arch = "x86_64")]
use crate::integer::WordProduct;
use crate::{
    encoding::{Encoding, Layout},
    product::{Band, PANEL, Product, Rows, StoredProduct, TILE_ROWS},
    simd::{NARROW, Simd},
};

const PAGE: usize = 4096;
/// In floats. Keeps the panels of a band in different cache sets.
const PANEL_PADDING: usize = 17 * PANEL;

/// In floats, for bands of at most `panels`.
pub(super) fn scratch_len(layout: Layout, inputs: usize, panels: usize, rows: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if layout == Layout::ScaledBytes && integer::is_supported() {
        return WordProduct::scratch_len(rows, inputs, panels);
    }
    let _ = rows;
    panels * (PANEL * inputs + PANEL_PADDING) + if layout == Layout::Floats { 0 } else { PANEL * inputs }
}

impl Block<'_> {
    #[inline(always)]
    pub(super) fn stored<S: Simd>(
        &self,
        simd: S,
        (encoding, is_coarse): (&dyn Encoding, bool),
        input: &[f32],
        results: &mut [f32],
        scratch: &mut [f32],
    ) {
        let (inputs, panels) = (self.kernel.scheme.shape.inputs, self.kernel.band_panels());
        #[cfg(target_arch = "x86_64")]
        if encoding.layout() == Layout::ScaledBytes && integer::is_supported() {
            return match simd.avx512().filter(|_| is_coarse) {
                Some(wide) => self.sweep(simd, ByteProduct::new(wide, input, inputs, scratch), results),
                None => self.sweep(simd, WordProduct::new(input, inputs, scratch), results),
            };
        }
        let _ = is_coarse;
        let (packed, decoded) = scratch.split_at_mut(panels * (PANEL * inputs + PANEL_PADDING));
        let product = FloatProduct { encoding, input, inputs, packed, decoded, panels, upcoming: std::ptr::null() };
        self.sweep(simd, product, results);
    }

    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, mut product: impl StoredProduct, results: &mut [f32]) {
        let panel_len = self.kernel.scheme.panel_len();
        let weights = &self.io.input(1)[..self.panels.end * panel_len];
        for panels in self.bands::<S>() {
            let (band, later) = weights[panels.start * panel_len..].split_at(panels.len() * panel_len);
            product.load(simd, bytemuck::cast_slice(band), panels.len());
            // A prefetch does nothing for a page that is not mapped yet.
            let next = later.iter().take(band.len()).step_by(PAGE / size_of::<f32>());
            next.for_each(|value| _ = std::hint::black_box(*value));
            for strip in self.strips(panels.len(), TILE_ROWS) {
                self.prefetch_rows(simd, &panels, &strip);
                product.multiply(simd, strip.clone(), results);
                self.finish(simd, &panels, &strip, results);
            }
        }
    }
}

struct FloatProduct<'a> {
    encoding: &'a dyn Encoding,
    /// `[inputs, rows]`
    input: &'a [f32],
    inputs: usize,
    packed: &'a mut [f32],
    /// Room for one panel, unless the type is F32.
    decoded: &'a mut [f32],
    panels: usize,
    upcoming: *const f32,
}

impl StoredProduct for FloatProduct<'_> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, weights: &[u8], panels: usize) {
        let panel_len = PANEL * self.inputs;
        let packed = self.packed.chunks_exact_mut(panel_len + PANEL_PADDING);
        for (stored, packed) in weights.chunks_exact(weights.len() / panels).zip(packed) {
            let rows = if self.encoding.layout() == Layout::Floats {
                bytemuck::cast_slice(stored)
            } else {
                self.encoding.decode(stored, &mut self.decoded[..panel_len]);
                &*self.decoded
            };
            transpose(simd, rows, &mut packed[..panel_len]);
        }
        (self.panels, self.upcoming) = (panels, weights.as_ptr_range().end.cast());
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, rows: Range<usize>, output: &mut [f32]) {
        let (inputs, panel_len) = (self.inputs, PANEL * self.inputs);
        let band = Band::new(self.packed, 0..self.panels, panel_len + PANEL_PADDING).fetching(self.upcoming, panel_len);
        let band = band.for_rows(&rows, self.input.len() / inputs);
        simd.run(Product::new(
            Rows::dense(&self.input[rows.start * inputs..], rows.len(), inputs, inputs),
            band,
            output,
        ));
    }
}

/// From `[inputs, PANEL]` to `[PANEL, inputs]`.
#[inline(always)]
fn transpose<S: Simd>(simd: S, rows: &[f32], packed: &mut [f32]) {
    let inputs = packed.len() / PANEL;
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = simd.avx512().filter(|_| inputs.is_multiple_of(PANEL)) {
        for (group, packed) in packed.as_chunks_mut::<{ PANEL * PANEL }>().0.iter_mut().enumerate() {
            let mut square = [wide.splat(0.0); PANEL];
            for (output, row) in square.iter_mut().enumerate() {
                *row = wide.load(&rows[output * inputs + group * PANEL..][..PANEL]);
            }
            for (packed, row) in packed.as_chunks_mut::<PANEL>().0.iter_mut().zip(wide.transpose_wide(square)) {
                wide.store(row, packed);
            }
        }
        return;
    }
    for half in [0, NARROW] {
        for (group, packed) in packed.as_chunks_mut::<{ NARROW * PANEL }>().0.iter_mut().enumerate() {
            let mut square = [[0.0; NARROW]; NARROW];
            for (output, row) in square.iter_mut().enumerate() {
                row.copy_from_slice(&rows[(half + output) * inputs + group * NARROW..][..NARROW]);
            }
            for (input, row) in simd.transpose(square).iter().enumerate() {
                packed[input * PANEL + half..][..NARROW].copy_from_slice(row);
            }
        }
    }
}
