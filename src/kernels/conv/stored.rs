//! Dense layers whose weights stay in the file, in its type and layout. Each band is decoded and transposed as it is
//! needed, which a block of many rows hardly notices.

use super::{Block, ConvKernel, float_product::FloatProduct};
#[cfg(target_arch = "x86_64")]
use crate::integer;
#[cfg(target_arch = "x86_64")]
use crate::integer::ByteProduct;
#[cfg(target_arch = "x86_64")]
use crate::integer::WordProduct;
use crate::{
    encoding::{Encoding, Layout},
    product::{StoredProduct, TILE_ROWS},
    simd::Simd,
};

const PAGE: usize = 4096;

impl ConvKernel {
    /// In floats.
    pub(super) fn stored_scratch_len(&self, layout: Layout) -> usize {
        let (inputs, panels) = (self.scheme.shape.inputs, self.band_panels());
        #[cfg(target_arch = "x86_64")]
        if layout == Layout::ScaledBytes && integer::is_supported() {
            return WordProduct::scratch_len(self.block_rows, inputs, panels);
        }
        FloatProduct::scratch_len(layout, inputs, panels)
    }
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
        self.sweep(simd, FloatProduct::new(encoding, input, inputs, panels, scratch), results);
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
