//! Eight lanes, on x64 since 2013.

use std::arch::{asm, x86_64::*};

use bytemuck::cast;

use super::{NARROW, Simd, Square, Vectorized, dot_bytes_by_lane};

/// Only products of integers are compiled a second time, `WITH_VNNI`.
#[derive(Clone, Copy)]
pub struct Avx2<const WITH_VNNI: bool = false> {
    pub(super) has_vnni: bool,
}

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let has_vnni = is_x86_feature_detected!("avxvnni");
        let has_all =
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
        has_all.then_some(Self { has_vnni })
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

/// See its twin for AVX-512.
#[target_feature(enable = "avx2,avxvnni")]
#[inline]
fn fused_dot_words(a: __m256, b: __m256, mut sums: __m256) -> __m256 {
    // SAFETY: it changes only that register.
    unsafe {
        asm!("{{vex}} vpdpwssd {}, {}, {}", inout(ymm_reg) sums, in(ymm_reg) a, in(ymm_reg) b, options(pure, nomem, nostack, preserves_flags))
    };
    sums
}

impl<const WITH_VNNI: bool> Simd for Avx2<WITH_VNNI> {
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

    #[inline(always)]
    unsafe fn read_halves(self, pointer: *const u16) -> __m256 {
        // SAFETY: the caller's promise.
        unsafe { _mm256_cvtph_ps(_mm_loadu_si128(pointer.cast())) }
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
        fn sqrt(a: __m256) -> __m256 { _mm256_sqrt_ps(a) }
        fn dot_words(a: __m256, b: __m256, sums: __m256) -> __m256 {
            if WITH_VNNI {
                fused_dot_words(a, b, sums)
            } else {
                cast(_mm256_add_epi32(cast(sums), _mm256_madd_epi16(cast(a), cast(b))))
            }
        }
        fn to_floats(integers: __m256) -> __m256 { _mm256_cvtepi32_ps(cast(integers)) }
        fn larger_magnitude(a: __m256, b: __m256) -> __m256 {
            cast(_mm256_max_epu32(cast(_mm256_andnot_ps(_mm256_set1_ps(-0.0), a)), cast(b)))
        }
        fn transpose(rows: Square) -> Square { bytemuck::cast(transpose_avx(bytemuck::cast(rows))) }
        fn prefetch_near(address: *const u8) { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn dot_bytes(self, a: __m256, b: __m256, sums: __m256) -> __m256 {
        if !WITH_VNNI {
            return dot_bytes_by_lane(self, a, b, sums);
        }
        // SAFETY: `self` proves that the CPU has the instruction.
        cast(unsafe { _mm256_dpbusd_avx_epi32(cast(sums), cast(a), cast(b)) })
    }

    #[inline(always)]
    fn across<const LARGEST: bool>(self, vectors: &[__m256; 16]) -> __m256 {
        // SAFETY: `self` proves that the CPU has the instructions.
        let [mut all, lanes @ ..] = unsafe { transpose_avx(vectors.as_chunks().0[0]) };
        for lane in lanes {
            all = if LARGEST { self.larger_magnitude(all, lane) } else { self.add(all, lane) };
        }
        all
    }

    #[inline(always)]
    fn join_low_bits<const COUNT: usize>(self, parts: [__m256; COUNT]) -> __m256 {
        let parts = parts.map(cast::<_, __m256i>);
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe {
            let (mut low, mut high) = (parts[0], parts[COUNT / 2]);
            if COUNT == 4 {
                let lowest = _mm256_set1_epi32(0xff);
                low = _mm256_or_si256(_mm256_and_si256(low, lowest), _mm256_slli_epi32::<8>(parts[1]));
                high = _mm256_or_si256(_mm256_and_si256(high, lowest), _mm256_slli_epi32::<8>(parts[COUNT - 1]));
            }
            cast(_mm256_blend_epi16::<0xaa>(low, _mm256_slli_epi32::<16>(high)))
        }
    }

    #[inline(always)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx2,fma,f16c")]
        #[inline(never)]
        fn with_avx2<W: Vectorized>(simd: Avx2, work: W) -> W::Output {
            work.run(simd)
        }
        // SAFETY: `self` proves that the CPU has these.
        unsafe { with_avx2(Avx2 { has_vnni: self.has_vnni }, work) }
    }

    #[inline(always)]
    fn run_integers<W: Vectorized>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
        #[inline(never)]
        fn with_vnni<W: Vectorized>(work: W) -> W::Output {
            work.run(Avx2::<true> { has_vnni: true })
        }
        // SAFETY: `self` says that the CPU has these.
        if self.has_vnni { unsafe { with_vnni(work) } } else { self.run(work) }
    }
}
