//! Sixteen lanes, which double the multiply-add peak of recent x64 cores.

use std::arch::x86_64::*;

use super::{Avx512, Simd, Square, Vectorized, transpose_avx};

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        has_all.then_some(Self(()))
    }

    #[inline(always)]
    pub fn transpose_wide(self, mut rows: [__m512; 16]) -> [__m512; 16] {
        /// Replaces each two rows that are `distance` apart by two mixes of them.
        macro_rules! mix {
            ($distance:literal, $low:expr, $high:expr) => {
                for pair in 0..8 {
                    let first = pair + pair / $distance * $distance;
                    let (a, b) = (rows[first], rows[first + $distance]);
                    // SAFETY: `self` proves that the CPU has the instructions.
                    (rows[first], rows[first + $distance]) = unsafe { ($low(a, b), $high(a, b)) };
                }
            };
        }
        // Within each quarter of the vectors, and then the quarters themselves.
        mix!(2, _mm512_unpacklo_ps, _mm512_unpackhi_ps);
        mix!(1, _mm512_unpacklo_ps, _mm512_unpackhi_ps);
        mix!(4, _mm512_shuffle_f32x4::<0b10_00_10_00>, _mm512_shuffle_f32x4::<0b11_01_11_01>);
        mix!(8, _mm512_shuffle_f32x4::<0b10_00_10_00>, _mm512_shuffle_f32x4::<0b11_01_11_01>);
        rows
    }
}

impl Simd for Avx512 {
    type Vector = __m512;
    const LANES: usize = 16;

    #[inline(always)]
    unsafe fn read(self, pointer: *const f32) -> __m512 {
        // SAFETY: the caller's promise.
        unsafe { _mm512_loadu_ps(pointer) }
    }

    #[inline(always)]
    unsafe fn write(self, vector: __m512, pointer: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe { _mm512_storeu_ps(pointer, vector) }
    }

    intrinsics! {
        fn splat(value: f32) -> __m512 { _mm512_set1_ps(value) }
        fn add(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn sub(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn mul(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn div(a: __m512, b: __m512) -> __m512 { _mm512_div_ps(a, b) }
        fn min(a: __m512, b: __m512) -> __m512 { _mm512_min_ps(a, b) }
        fn max(a: __m512, b: __m512) -> __m512 { _mm512_max_ps(a, b) }
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
        fn round(a: __m512) -> __m512 { _mm512_roundscale_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(a) }
        fn exp2_whole(n: __m512) -> __m512 { _mm512_scalef_ps(_mm512_set1_ps(1.0), n) }
        fn transpose(rows: Square) -> Square { bytemuck::cast(transpose_avx(bytemuck::cast(rows))) }
        fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn avx512(self) -> Option<Self> {
        Some(self)
    }

    #[inline(always)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        #[inline(never)]
        fn with_avx512<W: Vectorized>(simd: Avx512, work: W) -> W::Output {
            work.run(simd)
        }
        // SAFETY: `self` proves that the CPU has these.
        unsafe { with_avx512(self, work) }
    }
}
