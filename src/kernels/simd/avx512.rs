//! Sixteen lanes, which double the multiply-add peak of recent x64 cores.

use std::arch::{asm, x86_64::*};

use bytemuck::cast;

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

/// Given the intrinsic, the compiler splits this into a product and a sum, which takes a fifth longer.
#[target_feature(enable = "avx512f,avx512vnni")]
#[inline]
fn fused_dot_words(a: __m512, b: __m512, mut sums: __m512) -> __m512 {
    // SAFETY: it changes only that register.
    unsafe {
        asm!("vpdpwssd {}, {}, {}", inout(zmm_reg) sums, in(zmm_reg) a, in(zmm_reg) b, options(pure, nomem, nostack, preserves_flags))
    };
    sums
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

    #[inline(always)]
    unsafe fn read_halves(self, pointer: *const u16) -> __m512 {
        // SAFETY: the caller's promise.
        unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(pointer.cast())) }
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
        fn sqrt(a: __m512) -> __m512 { _mm512_sqrt_ps(a) }
        fn dot_words(a: __m512, b: __m512, sums: __m512) -> __m512 { fused_dot_words(a, b, sums) }
        fn dot_bytes(a: __m512, b: __m512, sums: __m512) -> __m512 { cast(_mm512_dpbusd_epi32(cast(sums), cast(a), cast(b))) }
        fn to_floats(integers: __m512) -> __m512 { _mm512_cvtepi32_ps(cast(integers)) }
        fn larger_magnitude(a: __m512, b: __m512) -> __m512 { cast(_mm512_max_epu32(cast(_mm512_abs_ps(a)), cast(b))) }
        fn transpose(rows: Square) -> Square { bytemuck::cast(transpose_avx(bytemuck::cast(rows))) }
        fn prefetch_near(address: *const u8) { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn store_part(self, vector: __m512, values: &mut [f32]) {
        // SAFETY: the mask has no more lanes than there are values.
        unsafe { _mm512_mask_storeu_ps(values.as_mut_ptr(), ((1_u32 << values.len().min(16)) - 1) as u16, vector) }
    }

    #[inline(always)]
    fn across<const LARGEST: bool>(self, vectors: &[__m512; 16]) -> __m512 {
        let mut parts = *vectors;
        /// Each two vectors become one, which has half as many parts of each.
        macro_rules! halve {
            ($count:literal, $low:expr, $high:expr) => {
                for index in 0..$count {
                    let (a, b) = (parts[2 * index], parts[2 * index + 1]);
                    // SAFETY: `self` proves that the CPU has the instructions.
                    let (low, high) = unsafe { ($low(a, b), $high(a, b)) };
                    parts[index] = if LARGEST { self.larger_magnitude(low, high) } else { self.add(low, high) };
                }
            };
        }
        halve!(8, _mm512_unpacklo_ps, _mm512_unpackhi_ps);
        halve!(4, _mm512_shuffle_ps::<0b01_00_01_00>, _mm512_shuffle_ps::<0b11_10_11_10>);
        halve!(2, _mm512_shuffle_f32x4::<0b10_00_10_00>, _mm512_shuffle_f32x4::<0b11_01_11_01>);
        halve!(1, _mm512_shuffle_f32x4::<0b10_00_10_00>, _mm512_shuffle_f32x4::<0b11_01_11_01>);
        parts[0]
    }

    #[inline(always)]
    fn join_low_bits<const COUNT: usize>(self, parts: [__m512; COUNT]) -> __m512 {
        let parts = parts.map(cast::<_, __m512i>);
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe {
            let (mut low, mut high) = (parts[0], parts[COUNT / 2]);
            if COUNT == 4 {
                low = _mm512_mask_blend_epi8(0xaaaa_aaaa_aaaa_aaaa, low, _mm512_slli_epi32::<8>(parts[1]));
                high = _mm512_mask_blend_epi8(0xaaaa_aaaa_aaaa_aaaa, high, _mm512_slli_epi32::<8>(parts[COUNT - 1]));
            }
            cast(_mm512_mask_blend_epi16(0xaaaa_aaaa, low, _mm512_slli_epi32::<16>(high)))
        }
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
