//! Dense layers whose weights stay in the file, in its type and layout. Each panel is decoded and transposed as it is
//! needed, which a block of many rows hardly notices.

use std::ops::Range;

use super::Block;
#[cfg(target_arch = "x86_64")]
use crate::runtime::kernels::integer::{self, ByteProduct, WordProduct};
use crate::runtime::{
    DType,
    kernels::{
        product::{PANEL, PanelProduct, StoredProduct},
        simd::{NARROW, Simd},
    },
};

const PAGE: usize = 4096;

/// In floats.
pub(super) fn scratch_len(dtype: DType, inputs: usize, rows: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if dtype == DType::Q8_0 && integer::is_supported() {
        return WordProduct::scratch_len(rows, inputs);
    }
    let _ = rows;
    PANEL * inputs * if dtype == DType::F32 { 1 } else { 2 }
}

impl Block<'_> {
    #[inline(always)]
    pub(super) fn stored<S: Simd>(
        &self,
        simd: S,
        (dtype, is_coarse): (DType, bool),
        input: &[f32],
        results: &mut [f32],
        scratch: &mut [f32],
    ) {
        let inputs = self.kernel.plan.shape.inputs;
        #[cfg(target_arch = "x86_64")]
        if dtype == DType::Q8_0 && integer::is_supported() {
            return match simd.avx512().filter(|_| is_coarse) {
                Some(wide) => self.sweep(simd, ByteProduct::new(wide, input, inputs, scratch), results),
                None => self.sweep(simd, WordProduct::new(input, inputs, scratch), results),
            };
        }
        let _ = is_coarse;
        let (packed, decoded) = scratch.split_at_mut(PANEL * inputs);
        self.sweep(simd, FloatProduct { dtype, input, packed, decoded, upcoming: std::ptr::null() }, results);
    }

    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, mut product: impl StoredProduct, results: &mut [f32]) {
        for panel in self.panels.clone() {
            product.load(simd, bytemuck::cast_slice(self.weights(panel)));
            if panel + 1 < self.panels.end {
                // A prefetch does nothing for a page that is not mapped yet.
                let next = self.weights(panel + 1).iter().step_by(PAGE / size_of::<f32>());
                next.for_each(|value| _ = std::hint::black_box(*value));
            }
            for rows in self.strips() {
                let results = &mut results[..rows.len() * PANEL];
                self.prefetch_rows(simd, panel, rows.clone());
                product.multiply(simd, rows.clone(), results);
                self.finish(simd, panel, rows.start, results);
            }
        }
    }
}

struct FloatProduct<'a> {
    dtype: DType,
    input: &'a [f32],
    packed: &'a mut [f32],
    decoded: &'a mut [f32],
    upcoming: *const f32,
}

impl StoredProduct for FloatProduct<'_> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, weights: &[u8]) {
        let rows = if self.dtype == DType::F32 {
            bytemuck::cast_slice(weights)
        } else {
            self.dtype.decode(weights, &mut self.decoded[..self.packed.len()]);
            &*self.decoded
        };
        transpose(simd, rows, self.packed);
        self.upcoming = weights.as_ptr_range().end.cast();
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, rows: Range<usize>, output: &mut [f32]) {
        let inputs = self.packed.len() / PANEL;
        simd.run((PanelProduct::dense(&self.input[rows.start * inputs..], inputs, self.packed, output), self.upcoming));
    }
}

/// From `[inputs, PANEL]` to `[PANEL, inputs]`.
#[inline(always)]
fn transpose<S: Simd>(simd: S, rows: &[f32], packed: &mut [f32]) {
    let inputs = packed.len() / PANEL;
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
