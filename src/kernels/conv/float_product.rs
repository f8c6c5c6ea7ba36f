//! Multiplies with stored weights as floats: each band is decoded and transposed into scratch.

use std::ops::Range;

use crate::{
    encoding::{Encoding, Layout},
    product::{Band, PANEL, Product, Rows, StoredProduct},
    simd::{NARROW, Simd},
};

/// In floats. Keeps the panels of a band in different cache sets.
const PANEL_PADDING: usize = 17 * PANEL;

pub struct FloatProduct<'a> {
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

impl<'a> FloatProduct<'a> {
    /// In floats, for bands of at most `panels`.
    pub fn scratch_len(layout: Layout, inputs: usize, panels: usize) -> usize {
        panels * (PANEL * inputs + PANEL_PADDING) + if layout == Layout::Floats { 0 } else { PANEL * inputs }
    }

    #[inline(always)]
    pub fn new(
        encoding: &'a dyn Encoding,
        input: &'a [f32],
        inputs: usize,
        panels: usize,
        scratch: &'a mut [f32],
    ) -> Self {
        let (packed, decoded) = scratch.split_at_mut(panels * (PANEL * inputs + PANEL_PADDING));
        Self { encoding, input, inputs, packed, decoded, panels, upcoming: std::ptr::null() }
    }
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
