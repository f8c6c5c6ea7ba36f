//! Eight `f32` lanes on AVX2, NEON or plain Rust. A kernel is written once, against [`Simd`].
//!
//! A value of a `Simd` type proves that the CPU has its instructions, so its arithmetic is safe to call.

pub const LANES: usize = 8;

pub trait Simd: Copy {
    type Vector: Copy;

    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &[f32; LANES]) -> Self::Vector;
    fn store(self, vector: Self::Vector, values: &mut [f32; LANES]);
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b + c`
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// To the nearest whole number.
    fn round(self, a: Self::Vector) -> Self::Vector;
    /// `2^n` for whole `n` from -126 to 127.
    fn exp2_whole(self, n: Self::Vector) -> Self::Vector;

    /// Asks for the cache line at `address`, which need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    /// # Safety
    /// `pointer` is valid for reading eight floats.
    #[inline(always)]
    unsafe fn read(self, pointer: *const f32) -> Self::Vector {
        // SAFETY: the caller's promise.
        self.load(unsafe { &*pointer.cast() })
    }

    /// # Safety
    /// `pointer` is valid for writing eight floats.
    #[inline(always)]
    unsafe fn write(self, vector: Self::Vector, pointer: *mut f32) {
        // SAFETY: the caller's promise.
        self.store(vector, unsafe { &mut *pointer.cast() });
    }

    /// Loads the first eight values, or all of fewer with zeros after them.
    #[inline(always)]
    fn load_some(self, values: &[f32]) -> Self::Vector {
        if let Some(whole) = values.first_chunk() {
            return self.load(whole);
        }
        let mut padded = [0.0; LANES];
        padded[..values.len()].copy_from_slice(values);
        self.load(&padded)
    }

    /// Stores as many lanes as `values` has room for.
    #[inline(always)]
    fn store_some(self, vector: Self::Vector, values: &mut [f32]) {
        if let Some(whole) = values.first_chunk_mut() {
            return self.store(vector, whole);
        }
        let mut padded = [0.0; LANES];
        self.store(vector, &mut padded);
        values.copy_from_slice(&padded[..values.len()]);
    }

    #[inline(always)]
    fn sum(self, vector: Self::Vector) -> f32 {
        let mut lanes = [0.0; LANES];
        self.store(vector, &mut lanes);
        ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
    }

    #[inline(always)]
    fn dot(self, first: &[f32], second: &[f32]) -> f32 {
        let ((first, first_rest), (second, second_rest)) = (first.as_chunks::<LANES>(), second.as_chunks::<LANES>());
        let mut sum = self.splat(0.0);
        for (first, second) in first.iter().zip(second) {
            sum = self.mul_add(self.load(first), self.load(second), sum);
        }
        self.sum(sum) + first_rest.iter().zip(second_rest).map(|(first, second)| first * second).sum::<f32>()
    }

    /// Lane `j` of vector `i` becomes lane `i` of vector `j`.
    #[inline(always)]
    fn transpose(self, mut vectors: [Self::Vector; LANES]) -> [Self::Vector; LANES] {
        let mut rows = [[0.0; LANES]; LANES];
        for (vector, row) in vectors.iter().zip(&mut rows) {
            self.store(*vector, row);
        }
        for (lane, vector) in vectors.iter_mut().enumerate() {
            *vector = self.load(&rows.map(|row| row[lane]));
        }
        vectors
    }

    /// Runs `work` in a function of its own that is compiled for this instruction set.
    fn run<W: Vectorized>(self, work: W) -> W::Output;
}

/// Work to compile once per instruction set. `run` and all that it calls on vectors must be `#[inline(always)]`,
/// and no closure may hold vector arithmetic: it would be compiled without the instruction set.
pub trait Vectorized {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// Runs `work` with the best instruction set of this CPU.
pub fn dispatch<W: Vectorized>(work: W) -> W::Output {
    #[cfg(test)]
    if FORCE_PORTABLE.get() {
        return Portable.run(work);
    }
    match native::Native::detect() {
        Some(native) => native.run(work),
        None => Portable.run(work),
    }
}

#[cfg(test)]
thread_local!(static FORCE_PORTABLE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Calls `check` twice on this thread: with the CPU's instruction set, and with plain Rust.
#[cfg(test)]
pub fn with_each_instruction_set(mut check: impl FnMut()) {
    for portable in [true, false] {
        FORCE_PORTABLE.set(portable);
        check();
    }
}

/// Defines `Simd` methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $output:ty)? $body:block)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) $(-> $output)? {
            // SAFETY: `self` proves that the CPU has the instructions, and references cover all memory touched.
            unsafe { $body }
        }
    )+};
}

#[cfg(target_arch = "x86_64")]
pub(super) use native::transpose_avx;

#[cfg(target_arch = "x86_64")]
mod native {
    use std::arch::x86_64::*;

    use super::{LANES, Simd, Vectorized};

    #[derive(Clone, Copy)]
    pub struct Native(());

    impl Native {
        pub fn detect() -> Option<Self> {
            (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
        }
    }

    /// See [`Simd::transpose`].
    #[target_feature(enable = "avx")]
    #[inline]
    pub fn transpose_avx(mut vectors: [__m256; LANES]) -> [__m256; LANES] {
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

    impl Simd for Native {
        type Vector = __m256;

        intrinsics! {
            fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
            fn load(values: &[f32; LANES]) -> __m256 { _mm256_loadu_ps(values.as_ptr()) }
            fn store(vector: __m256, values: &mut [f32; LANES]) { _mm256_storeu_ps(values.as_mut_ptr(), vector) }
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
            fn transpose(vectors: [__m256; LANES]) -> [__m256; LANES] { transpose_avx(vectors) }
            fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
        }

        #[inline(always)]
        fn run<W: Vectorized>(self, work: W) -> W::Output {
            #[target_feature(enable = "avx2,fma")]
            #[inline(never)]
            fn with_avx2<W: Vectorized>(simd: Native, work: W) -> W::Output {
                work.run(simd)
            }
            // SAFETY: `self` proves that the CPU has AVX2 and FMA.
            unsafe { with_avx2(self, work) }
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod native {
    use std::arch::aarch64::*;

    use super::{LANES, Simd, Vectorized};

    type Pair = [float32x4_t; 2];

    #[derive(Clone, Copy)]
    pub struct Native(());

    impl Native {
        pub fn detect() -> Option<Self> {
            std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
        }
    }

    impl Simd for Native {
        type Vector = Pair;

        intrinsics! {
            fn splat(value: f32) -> Pair { [vdupq_n_f32(value); 2] }
            fn load(values: &[f32; LANES]) -> Pair { [vld1q_f32(values.as_ptr()), vld1q_f32(values[4..].as_ptr())] }
            fn store(vector: Pair, values: &mut [f32; LANES]) {
                vst1q_f32(values.as_mut_ptr(), vector[0]);
                vst1q_f32(values[4..].as_mut_ptr(), vector[1]);
            }
            fn add(a: Pair, b: Pair) -> Pair { [vaddq_f32(a[0], b[0]), vaddq_f32(a[1], b[1])] }
            fn sub(a: Pair, b: Pair) -> Pair { [vsubq_f32(a[0], b[0]), vsubq_f32(a[1], b[1])] }
            fn mul(a: Pair, b: Pair) -> Pair { [vmulq_f32(a[0], b[0]), vmulq_f32(a[1], b[1])] }
            fn div(a: Pair, b: Pair) -> Pair { [vdivq_f32(a[0], b[0]), vdivq_f32(a[1], b[1])] }
            fn min(a: Pair, b: Pair) -> Pair { [vminq_f32(a[0], b[0]), vminq_f32(a[1], b[1])] }
            fn max(a: Pair, b: Pair) -> Pair { [vmaxq_f32(a[0], b[0]), vmaxq_f32(a[1], b[1])] }
            fn mul_add(a: Pair, b: Pair, c: Pair) -> Pair { [vfmaq_f32(c[0], a[0], b[0]), vfmaq_f32(c[1], a[1], b[1])] }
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
}

#[derive(Clone, Copy)]
struct Portable;

type Lanes = [f32; LANES];

macro_rules! lane_by_lane {
    ($(fn $name:ident($($argument:ident),+) $lane:expr;)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Lanes),+) -> Lanes {
            std::array::from_fn(|index| {
                $(let $argument = $argument[index];)+
                $lane
            })
        }
    )+};
}

impl Simd for Portable {
    type Vector = Lanes;

    lane_by_lane! {
        fn add(a, b) a + b;
        fn sub(a, b) a - b;
        fn mul(a, b) a * b;
        fn div(a, b) a / b;
        fn min(a, b) if a < b { a } else { b };
        fn max(a, b) if a > b { a } else { b };
        fn mul_add(a, b, c) a * b + c;
        fn round(a) a.round_ties_even();
        fn exp2_whole(n) f32::from_bits(((n as i32 + 127) as u32) << 23);
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Lanes {
        [value; LANES]
    }

    #[inline(always)]
    fn load(self, values: &Lanes) -> Lanes {
        *values
    }

    #[inline(always)]
    fn store(self, vector: Lanes, values: &mut Lanes) {
        *values = vector;
    }

    #[inline(never)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        work.run(self)
    }
}
