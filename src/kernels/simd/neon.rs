//! Eight lanes on arm64, in two registers.

use std::arch::aarch64::*;

use super::{NARROW, Simd, Vectorized};

type Pair = [float32x4_t; 2];

#[derive(Clone, Copy)]
pub struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }
}

impl Simd for Neon {
    type Vector = Pair;
    const LANES: usize = NARROW;

    #[inline(always)]
    unsafe fn read(self, pointer: *const f32) -> Pair {
        // SAFETY: the caller's promise.
        unsafe { [vld1q_f32(pointer), vld1q_f32(pointer.add(4))] }
    }

    #[inline(always)]
    unsafe fn write(self, vector: Pair, pointer: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe {
            vst1q_f32(pointer, vector[0]);
            vst1q_f32(pointer.add(4), vector[1]);
        }
    }

    intrinsics! {
        fn splat(value: f32) -> Pair { [vdupq_n_f32(value); 2] }
        fn add(a: Pair, b: Pair) -> Pair { [vaddq_f32(a[0], b[0]), vaddq_f32(a[1], b[1])] }
        fn sub(a: Pair, b: Pair) -> Pair { [vsubq_f32(a[0], b[0]), vsubq_f32(a[1], b[1])] }
        fn mul(a: Pair, b: Pair) -> Pair { [vmulq_f32(a[0], b[0]), vmulq_f32(a[1], b[1])] }
        fn div(a: Pair, b: Pair) -> Pair { [vdivq_f32(a[0], b[0]), vdivq_f32(a[1], b[1])] }
        fn min(a: Pair, b: Pair) -> Pair { [vminq_f32(a[0], b[0]), vminq_f32(a[1], b[1])] }
        fn max(a: Pair, b: Pair) -> Pair { [vmaxq_f32(a[0], b[0]), vmaxq_f32(a[1], b[1])] }
        fn mul_add(a: Pair, b: Pair, c: Pair) -> Pair { [vfmaq_f32(c[0], a[0], b[0]), vfmaq_f32(c[1], a[1], b[1])] }
        fn sqrt(a: Pair) -> Pair { [vsqrtq_f32(a[0]), vsqrtq_f32(a[1])] }
        fn round(a: Pair) -> Pair { [vrndnq_f32(a[0]), vrndnq_f32(a[1])] }
        fn exp2_whole(n: Pair) -> Pair {
            n.map(|half| vreinterpretq_f32_s32(vshlq_n_s32::<23>(vaddq_s32(vcvtq_s32_f32(half), vdupq_n_s32(127)))))
        }
    }

    #[inline(never)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        work.run(self)
    }
}
