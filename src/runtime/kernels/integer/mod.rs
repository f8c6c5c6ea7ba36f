//! Q8_0 weights times activations that are rounded to integers, on x64.

mod bytes;
mod words;

use std::arch::x86_64::*;

pub use bytes::ByteProduct;
pub use words::WordProduct;

use super::{
    product::{PANEL, tiles},
    simd::Simd,
};

/// A block of Q8_0 is an F16 scale and this many signed bytes.
pub const BLOCK: usize = 32;
pub const BLOCK_BYTES: usize = 2 + BLOCK;

/// A block of activations: its values as bytes, then their scale.
pub type InputBlock = [f32; BLOCK / size_of::<f32>() + 1];

pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

#[target_feature(enable = "avx2,fma,f16c")]
#[inline]
pub fn quantize(values: &[f32; BLOCK]) -> InputBlock {
    // The bits of floats without their signs are ordered as the floats are, and compare faster.
    let largest = f32::from_bits(values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
    let factor = _mm256_set1_ps((127.0 / largest).min(f32::MAX));
    let [a, b, c, d] =
        bytemuck::cast::<_, [__m256; 4]>(*values).map(|part| _mm256_cvtps_epi32(_mm256_mul_ps(part, factor)));
    // Packing works within the halves of a vector, which interleaves the parts.
    let packed = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
    let ordered = _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    let mut block = [largest / 127.0; _];
    block[..8].copy_from_slice(&bytemuck::cast::<_, [f32; 8]>(ordered));
    block
}

/// One block of each of eight outputs of a panel that the file has as rows, and their scales.
#[target_feature(enable = "avx2,f16c")]
#[inline]
fn eight_outputs(weights: &[u8], half: usize, index: usize) -> ([[u8; BLOCK]; 8], __m256) {
    let stored = weights.as_chunks::<BLOCK_BYTES>().0;
    let (mut values, mut scales) = ([[0; BLOCK]; 8], [0_u16; 8]);
    for lane in 0..8 {
        let [low, high, rest @ ..] = stored[(8 * half + lane) * (stored.len() / PANEL) + index];
        (values[lane], scales[lane]) = (rest, u16::from_le_bytes([low, high]));
    }
    (values, _mm256_cvtph_ps(bytemuck::cast(scales)))
}

/// The rows that follow a panel in the file are the next panel. Each block of each tile fetches its share of them.
#[derive(Default)]
struct Prefetch {
    address: usize,
    lines: usize,
}

impl Prefetch {
    fn after<S: Simd>(weights: &[u8], rows: usize) -> Self {
        let lines = (PANEL * BLOCK_BYTES).div_ceil(64 * tiles::<S>(rows).len());
        Self { address: weights.as_ptr_range().end.addr(), lines }
    }

    #[target_feature(enable = "sse")]
    #[inline]
    fn one_block(&mut self) {
        for _ in 0..self.lines {
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(self.address));
            self.address += 64;
        }
    }
}
