//! Eight lanes, on x64 since 2013.

use std::arch::x86_64::*;

use super::{NARROW, Simd, Square, Vectorized};

#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }
}

/// Lane `j` of vector `i` becomes lane `i` of vector `j`.
#[target_feature(enable = "avx")]
#[inline]
pub fn transpose_avx(mut vectors: [__m256; NARROW]) -> [__m256; NARROW] {
    // Two rounds of interleaving transpose each half of four vectors; then the halves change places.
    for _ in 0..2 {
        let earlier = vectors;
        for (to, from) in [(0, 0), (2, 1), (4, 4), (6, 5)] {
            vectors[to] = _mm256_unpacklo_ps(earlier[from], earlier[from + 2]);
            vectors[to + 1] = _mm256_unpackhi_ps(earlier[from], earlier[from + 2]);
        }
    }
    let halves = vectors;
    for index in 0..4 {
        vectors[index] = _mm256_permute2f128_ps::<0x20>(halves[index], halves[index + 4]);
        vectors[index + 4] = _mm256_permute2f128_ps::<0x31>(halves[index], halves[index + 4]);
    }
    vectors
}

impl Simd for Avx2 {
    type Vector = __m256;
    const LANES: usize = NARROW;

    #[inline(always)]
    unsafe fn read(self, pointer: *const f32) -> __m256 {
        // SAFETY: the caller's promise.
        unsafe { _mm256_loadu_ps(pointer) }
    }

    #[inline(always)]
    unsafe fn write(self, vector: __m256, pointer: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe { _mm256_storeu_ps(pointer, vector) }
    }

    intrinsics! {
        fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
        fn add(a: __m256, b: __m256) -> __m256 { _mm256_add_ps(a, b) }
        fn sub(a: __m256, b: __m256) -> __m256 { _mm256_sub_ps(a, b) }
        fn mul(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn div(a: __m256, b: __m256) -> __m256 { _mm256_div_ps(a, b) }
        fn min(a: __m256, b: __m256) -> __m256 { _mm256_min_ps(a, b) }
        fn max(a: __m256, b: __m256) -> __m256 { _mm256_max_ps(a, b) }
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
        fn round(a: __m256) -> __m256 { _mm256_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(a) }
        fn exp2_whole(n: __m256) -> __m256 {
            let exponent = _mm256_add_epi32(_mm256_cvtps_epi32(n), _mm256_set1_epi32(127));
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(exponent))
        }
        fn transpose(rows: Square) -> Square { bytemuck::cast(transpose_avx(bytemuck::cast(rows))) }
        fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx2,fma")]
        #[inline(never)]
        fn with_avx2<W: Vectorized>(simd: Avx2, work: W) -> W::Output {
            work.run(simd)
        }
        // SAFETY: `self` proves that the CPU has AVX2 and FMA.
        unsafe { with_avx2(self, work) }
    }
}
