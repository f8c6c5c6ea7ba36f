//! Eight lanes on arm64, in two registers.

use std::arch::{aarch64::*, is_aarch64_feature_detected};

use bytemuck::cast;

use super::{NARROW, Simd, Square, Vectorized, WIDEST, arm, dot_bytes_by_lane};

type Pair = [float32x4_t; 2];

/// Only products of integers are compiled a second time, `WITH_DOTS`.
#[derive(Clone, Copy)]
pub struct Neon<const WITH_DOTS: bool = false> {
    pub(super) has_dots: bool,
    /// i8mm
    pub(crate) has_matrices: bool,
}

impl Neon {
    pub fn detect() -> Option<Self> {
        let (has_dots, has_matrices) = (is_aarch64_feature_detected!("dotprod"), is_aarch64_feature_detected!("i8mm"));
        is_aarch64_feature_detected!("neon").then_some(Self { has_dots, has_matrices })
    }
}

impl<const WITH_DOTS: bool> Neon<WITH_DOTS> {
    pub fn with_dot_products(self) -> Option<Neon<true>> {
        self.has_dots.then_some(Neon { has_dots: true, has_matrices: self.has_matrices })
    }
}

#[target_feature(enable = "neon")]
#[inline]
fn transpose_quarter([a, b, c, d]: [float32x4_t; 4]) -> [float32x4_t; 4] {
    let (low, high) = ([vzip1q_f32(a, c), vzip1q_f32(b, d)], [vzip2q_f32(a, c), vzip2q_f32(b, d)]);
    [vzip1q_f32(low[0], low[1]), vzip2q_f32(low[0], low[1]), vzip1q_f32(high[0], high[1]), vzip2q_f32(high[0], high[1])]
}

impl<const WITH_DOTS: bool> Simd for Neon<WITH_DOTS> {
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

    #[inline(always)]
    unsafe fn read_halves(self, pointer: *const u16) -> Pair {
        // SAFETY: the caller's promise.
        arm::from_halves(unsafe { vld1q_u16(pointer) })
    }

    intrinsics! {
        fn to_floats(integers: Pair) -> Pair { integers.map(|half| vcvtq_f32_s32(cast(half))) }
        fn larger_magnitude(a: Pair, b: Pair) -> Pair {
            [0, 1].map(|half| cast(vmaxq_u32(cast(vabsq_f32(a[half])), cast(b[half]))))
        }
        fn transpose(rows: Square) -> Square {
            let rows: [Pair; NARROW] = cast(rows);
            let mut columns = rows;
            for (down, across) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let quarter = transpose_quarter([0, 1, 2, 3].map(|row| rows[4 * down + row][across]));
                (0..4).for_each(|column| columns[4 * across + column][down] = quarter[column]);
            }
            cast(columns)
        }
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

    #[inline(always)]
    fn dot_bytes(self, a: Pair, b: Pair, sums: Pair) -> Pair {
        if !WITH_DOTS {
            return dot_bytes_by_lane(self, a, b, sums);
        }
        // SAFETY: `self` proves that the CPU has the instruction.
        cast(unsafe {
            [arm::dot(cast(sums[0]), cast(a[0]), cast(b[0])), arm::dot(cast(sums[1]), cast(a[1]), cast(b[1]))]
        })
    }

    #[inline(always)]
    fn across<const LARGEST: bool>(self, vectors: &[Pair; WIDEST]) -> Pair {
        // SAFETY: `self` proves that the CPU has the instructions.
        let pairwise = |a: float32x4_t, b: float32x4_t| unsafe {
            if LARGEST { cast(vpmaxq_u32(cast(a), cast(b))) } else { vpaddq_f32(a, b) }
        };
        [0, 4].map(|first| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|index| pairwise(vectors[first + index][0], vectors[first + index][1]));
            pairwise(pairwise(a, b), pairwise(c, d))
        })
    }

    #[inline(always)]
    fn join_low_bits<const COUNT: usize>(self, parts: [Pair; COUNT]) -> Pair {
        [0, 1].map(|half| {
            let parts: [uint32x4_t; COUNT] = parts.map(|part| cast(part[half]));
            // SAFETY: `self` proves that the CPU has the instructions.
            cast(unsafe {
                let (mut low, mut high) = (parts[0], parts[COUNT / 2]);
                if COUNT == 4 {
                    (low, high) = (vsliq_n_u32::<8>(low, parts[1]), vsliq_n_u32::<8>(high, parts[COUNT - 1]));
                }
                vsliq_n_u32::<16>(low, high)
            })
        })
    }

    #[inline(always)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        #[inline(never)]
        fn plainly<W: Vectorized>(simd: Neon, work: W) -> W::Output {
            work.run(simd)
        }
        #[target_feature(enable = "neon,dotprod")]
        #[inline(never)]
        fn with_dots<W: Vectorized>(simd: Neon<true>, work: W) -> W::Output {
            work.run(simd)
        }
        let Self { has_dots, has_matrices } = self;
        if !WITH_DOTS {
            return plainly(Neon { has_dots, has_matrices }, work);
        }
        // SAFETY: `self` proves that the CPU has these.
        unsafe { with_dots(Neon { has_dots, has_matrices }, work) }
    }

    #[inline(always)]
    fn run_integers<W: Vectorized>(self, work: W) -> W::Output {
        match self.with_dot_products() {
            Some(simd) => simd.run(work),
            None => self.run(work),
        }
    }
}
