//! Multiplies with stored weights of any type: each band is decoded and transposed into scratch, and rounded there
//! unless the product is in floats.

use std::ops::Range;

use super::inputs::Inputs;
use crate::{
    encoding::{Encoding, Layout},
    numbers::{Numbers, PANEL},
    product::{Band, Product, StoredProduct},
    rounding::RoundPanel,
    scheme::ConvScheme,
    simd::{NARROW, Simd},
};

/// In floats. Keeps the panels of a band in different cache sets.
const PANEL_PADDING: usize = 17 * PANEL;

pub struct DecodedProduct<'a> {
    scheme: &'a ConvScheme,
    encoding: &'a dyn Encoding,
    inputs: Inputs<'a>,
    rows: usize,
    packed: &'a mut [f32],
    /// Room for one run of a panel, unless the type is F32.
    decoded: &'a mut [f32],
    /// The same, unless the product is in floats.
    transposed: &'a mut [f32],
    panels: usize,
    upcoming: *const f32,
}

impl<'a> DecodedProduct<'a> {
    /// Floats for the last three, in bands of at most `panels`.
    pub fn scratch_parts(scheme: &ConvScheme, layout: Layout, panels: usize) -> [usize; 3] {
        let run = |is_needed| if is_needed { PANEL * scheme.run_len } else { 0 };
        [panels * Self::stride(scheme), run(layout != Layout::Floats), run(scheme.numbers != Numbers::Floats)]
    }

    fn stride(scheme: &ConvScheme) -> usize {
        scheme.point_len + PANEL_PADDING
    }

    #[inline(always)]
    pub fn new(
        scheme: &'a ConvScheme,
        encoding: &'a dyn Encoding,
        (inputs, rows): (Inputs<'a>, usize),
        panels: usize,
        scratch: &'a mut [f32],
    ) -> Self {
        let [packed_len, decoded_len, transposed_len] = Self::scratch_parts(scheme, encoding.layout(), panels);
        let (packed, rest) = scratch.split_at_mut(packed_len);
        let (decoded, rest) = rest.split_at_mut(decoded_len);
        let transposed = &mut rest[..transposed_len];
        Self { scheme, encoding, inputs, rows, packed, decoded, transposed, panels, upcoming: std::ptr::null() }
    }
}

impl StoredProduct for DecodedProduct<'_> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, weights: &[u8], panels: usize) {
        let (inputs, numbers, run_len) = (self.scheme.shape.inputs, self.scheme.numbers, self.scheme.run_len);
        let row_bytes = weights.len() / panels / PANEL;
        let run_bytes = row_bytes / (inputs / run_len);
        let packed = self.packed.chunks_exact_mut(Self::stride(self.scheme));
        for (stored, packed) in weights.chunks_exact(PANEL * row_bytes).zip(packed) {
            for (run, packed) in packed.chunks_exact_mut(numbers.packed_len(run_len)).take(inputs / run_len).enumerate()
            {
                let stored = &stored[run * run_bytes..];
                let rows = if self.encoding.layout() == Layout::Floats {
                    (bytemuck::cast_slice(stored), inputs)
                } else {
                    for (stored, decoded) in stored.chunks(row_bytes).zip(self.decoded.chunks_exact_mut(run_len)) {
                        decode(simd, self.encoding, &stored[..run_bytes], decoded);
                    }
                    (&*self.decoded, run_len)
                };
                transpose(simd, rows, if numbers == Numbers::Floats { packed } else { self.transposed });
                if numbers != Numbers::Floats {
                    simd.run_integers(RoundPanel { numbers, weights: self.transposed, packed });
                }
            }
        }
        (self.panels, self.upcoming) = (panels, weights.as_ptr_range().end.cast());
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, rows: Range<usize>, output: &mut [f32]) {
        let band = Band::new(self.packed, 0..self.panels, Self::stride(self.scheme));
        let band = band.fetching(self.upcoming, self.scheme.panel_len()).apart(self.scheme.panel_len());
        Product::new(self.inputs.windows(self.scheme, &rows), band.for_rows(&rows, self.rows), output).compute(simd);
    }
}

#[inline(always)]
fn decode<S: Simd>(simd: S, encoding: &dyn Encoding, stored: &[u8], decoded: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = simd.avx512().filter(|_| encoding.layout() == Layout::ScaledBytes) {
        return crate::integer::decode(wide, stored, decoded);
    }
    let _ = simd;
    encoding.decode(stored, decoded);
}

/// From a panel's outputs as rows, `stride` apart, to `[PANEL, inputs]`.
#[inline(always)]
fn transpose<S: Simd>(simd: S, (rows, stride): (&[f32], usize), packed: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = simd.avx512().filter(|_| packed.len().is_multiple_of(PANEL * PANEL)) {
        for (group, packed) in packed.as_chunks_mut::<{ PANEL * PANEL }>().0.iter_mut().enumerate() {
            let mut square = [wide.splat(0.0); PANEL];
            for (output, row) in square.iter_mut().enumerate() {
                *row = wide.load(&rows[output * stride + group * PANEL..][..PANEL]);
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
                row.copy_from_slice(&rows[(half + output) * stride + group * NARROW..][..NARROW]);
            }
            for (input, row) in simd.transpose(square).iter().enumerate() {
                packed[input * PANEL + half..][..NARROW].copy_from_slice(row);
            }
        }
    }
}
