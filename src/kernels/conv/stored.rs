//! Dense layers whose weights stay in the file, in its type and layout. Each band is decoded and transposed as it is
//! needed, which a block of many rows hardly notices.

use super::{Block, ConvKernel, decoded_product::DecodedProduct, inputs::Inputs};
#[cfg(target_arch = "x86_64")]
use crate::integer::WordProduct;
use crate::{
    integer::ByteProduct,
    product::{StoredProduct, TILE_ROWS},
    scheme::Method,
    simd::Simd,
};

/// What Linux maps on one page fault.
const MAPPED_TOGETHER: usize = 64 << 10;

impl ConvKernel {
    /// In floats.
    pub(super) fn stored_scratch_len(&self) -> usize {
        let (scheme, panels) = (&self.scheme, self.band_panels());
        match &scheme.method {
            Method::Stored(encoding) => {
                let own: usize = DecodedProduct::scratch_parts(scheme, encoding.layout(), panels).iter().sum();
                own + Inputs::scratch_len(scheme, self.block_rows)
            }
            #[cfg(target_arch = "x86_64")]
            Method::ScaledBytes { .. } => WordProduct::scratch_len(self.block_rows, scheme.shape.inputs, panels),
            #[cfg(target_arch = "aarch64")]
            Method::ScaledBytes { .. } => ByteProduct::scratch_len(self.block_rows, scheme.shape.inputs),
            _ => 0,
        }
    }
}

impl Block<'_> {
    #[inline(always)]
    pub(super) fn stored<S: Simd>(&self, simd: S, input: &[f32], results: &mut [f32], scratch: &mut [f32]) {
        let scheme = &self.kernel.scheme;
        match &scheme.method {
            Method::Stored(encoding) => {
                let ((inputs, scratch), panels) =
                    (Inputs::new(simd, scheme, input, scratch), self.kernel.band_panels());
                let product = DecodedProduct::new(scheme, &**encoding, (inputs, self.rows.len()), panels, scratch);
                self.sweep(simd, product, results);
            }
            #[cfg(target_arch = "x86_64")]
            Method::ScaledBytes { rounds_to_bytes } => match simd.avx512().filter(|_| *rounds_to_bytes) {
                Some(wide) => self.sweep(simd, ByteProduct::new(wide, input, scheme.shape.inputs, scratch), results),
                None => self.sweep(simd, WordProduct::new(input, scheme.shape.inputs, scratch), results),
            },
            #[cfg(target_arch = "aarch64")]
            Method::ScaledBytes { .. } => {
                let dots = crate::simd::narrow().and_then(crate::simd::Neon::with_dot_products);
                let dots = dots.expect("this method is chosen only with dot products");
                self.sweep(simd, ByteProduct::new(dots, input, scheme.shape.inputs, scratch), results);
            }
            _ => unreachable!("these weights are packed"),
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, mut product: impl StoredProduct, results: &mut [f32]) {
        let panel_len = self.kernel.scheme.panel_len();
        let weights = &self.io.input(1)[..self.panels.end * panel_len];
        for panels in self.bands::<S>() {
            let (band, later) = weights[panels.start * panel_len..].split_at(panels.len() * panel_len);
            product.load(simd, bytemuck::cast_slice(band), panels.len());
            // A prefetch does nothing for a page that is not mapped yet.
            let next = later.iter().take(band.len()).step_by(MAPPED_TOGETHER / size_of::<f32>());
            next.for_each(|value| _ = std::hint::black_box(*value));
            for strip in self.strips(panels.len(), TILE_ROWS) {
                self.prefetch_rows(simd, &panels, &strip);
                product.multiply(simd, strip.clone(), results);
                self.finish(simd, &panels, &strip, results);
            }
        }
    }
}
