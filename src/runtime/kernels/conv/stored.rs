//! Dense layers whose weights stay in the file, in its type and layout. Each panel is decoded and transposed as it is
//! needed, which a block of many rows hardly notices.

use super::Block;
#[cfg(target_arch = "x86_64")]
use crate::runtime::kernels::integer::IntegerProduct;
use crate::runtime::{
    DType,
    kernels::{
        product::{PANEL, PanelProduct},
        simd::{NARROW, Simd},
    },
};

const PAGE: usize = 4096;

/// In floats.
pub(super) fn scratch_len(dtype: DType, inputs: usize, rows: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if IntegerProduct::takes(dtype) {
        return IntegerProduct::scratch_len(rows, inputs);
    }
    let _ = rows;
    PANEL * inputs * if dtype == DType::F32 { 1 } else { 2 }
}

impl Block<'_> {
    #[inline(always)]
    pub(super) fn stored<S: Simd>(
        &self,
        simd: S,
        dtype: DType,
        input: &[f32],
        results: &mut [f32],
        scratch: &mut [f32],
    ) {
        let (inputs, results) = (self.kernel.plan.shape.inputs, &mut results[..self.rows.len() * PANEL]);
        #[cfg(target_arch = "x86_64")]
        if IntegerProduct::takes(dtype) {
            let mut product = IntegerProduct::new(input, inputs, scratch);
            for panel in self.panels.clone() {
                product.multiply(simd, bytemuck::cast_slice(self.weights(panel)), results);
                self.finish(simd, panel, results);
            }
            return;
        }
        let (packed, decoded) = scratch.split_at_mut(PANEL * inputs);
        for panel in self.panels.clone() {
            let stored = self.weights(panel);
            let rows = if dtype == DType::F32 {
                stored
            } else {
                dtype.decode(bytemuck::cast_slice(stored), &mut decoded[..packed.len()]);
                &*decoded
            };
            transpose(simd, rows, packed);
            if panel + 1 < self.panels.end {
                // A prefetch does nothing for a page that is not mapped yet.
                self.weights(panel + 1)
                    .iter()
                    .step_by(PAGE / size_of::<f32>())
                    .for_each(|value| _ = std::hint::black_box(*value));
            }
            simd.run((PanelProduct::dense(input, inputs, packed, results), stored.as_ptr_range().end));
            self.finish(simd, panel, results);
        }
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
