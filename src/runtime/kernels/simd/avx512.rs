//! Sixteen lanes, which double the multiply-add peak of recent x64 cores.

use std::arch::x86_64::*;

use super::{Simd, Square, Vectorized, transpose_avx};

/// With VNNI, which leaves out only the first generation: its clock drops sharply under wide vectors.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        has_all.then_some(Self(()))
    }

    /// Two rows of a panel as its even and its odd pairs of outputs, with the rows' values for an output side by side.
    /// One broadcast of two neighbouring inputs then feeds two multiplications, so that loads are no longer the limit.
    #[inline(always)]
    pub fn interleave(self, first: __m512, second: __m512) -> [__m512; 2] {
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe { [_mm512_unpacklo_ps(first, second), _mm512_unpackhi_ps(first, second)] }
    }

    /// Undoes [`Self::interleave`].
    #[inline(always)]
    pub fn separate(self, [low, high]: [__m512; 2]) -> [__m512; 2] {
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe { [_mm512_shuffle_ps::<0b10_00_10_00>(low, high), _mm512_shuffle_ps::<0b11_01_11_01>(low, high)] }
    }

    /// # Safety
    /// `pointer` is valid for reading eight bytes.
    #[inline(always)]
    pub unsafe fn splat_pair(self, pointer: *const f32) -> __m512 {
        // SAFETY: the caller's promise, and `self` proves that the CPU has the instructions.
        unsafe { _mm512_castpd_ps(_mm512_set1_pd(pointer.cast::<f64>().read_unaligned())) }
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
