//! Vectors of `f32` on AVX-512, AVX2, NEON or plain Rust. A kernel is written once, against [`Simd`].
//!
//! A value of a `Simd` type proves that the CPU has its instructions, so its arithmetic is safe to call.

/// Defines `Simd` methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $output:ty)? $body:block)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) $(-> $output)? {
            // SAFETY: `self` proves that the CPU has the instructions, and no memory is touched.
            unsafe { $body }
        }
    )+};
}

#[cfg(target_arch = "aarch64")]
pub(crate) mod arm;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod dispatch;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use bytemuck::{Pod, cast_slice};
#[cfg(test)]
pub use dispatch::with_each_instruction_set;
pub use dispatch::{dispatch, dispatch_narrow};
pub(crate) use dispatch::{multiplies, narrow};
use half::f16;
#[cfg(target_arch = "aarch64")]
pub(crate) use neon::Neon;
#[cfg(target_arch = "x86_64")]
pub(crate) use {
    avx2::{Avx2, transpose_avx},
    dispatch::wide,
};

/// The lanes of every instruction set but AVX-512.
pub const NARROW: usize = 8;
pub(crate) const WIDEST: usize = 16;

/// Added to the bytes on the first side of [`Simd::dot_bytes`], which x64 takes as unsigned.
pub const BYTE_OFFSET: u8 = if cfg!(target_arch = "x86_64") { 128 } else { 0 };
/// For the four bytes of a lane.
pub const OFFSETS: u32 = u32::from_ne_bytes([BYTE_OFFSET; 4]);

pub trait Simd: Copy {
    type Vector: Copy;
    const LANES: usize;

    /// # Safety
    /// `pointer` is valid for reading a whole vector.
    unsafe fn read(self, pointer: *const f32) -> Self::Vector;
    /// # Safety
    /// `pointer` is valid for writing a whole vector.
    unsafe fn write(self, vector: Self::Vector, pointer: *mut f32);

    /// # Safety
    /// `pointer` is valid for reading as many F16 values as a vector has lanes.
    #[inline(always)]
    unsafe fn read_halves(self, pointer: *const u16) -> Self::Vector {
        // SAFETY: the caller's promise.
        let halves = unsafe { std::slice::from_raw_parts(pointer, Self::LANES) };
        self.load(&std::array::from_fn::<_, WIDEST, _>(|lane| f16::from_bits(halves[lane % Self::LANES]).to_f32()))
    }

    fn splat(self, value: f32) -> Self::Vector;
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

    fn sqrt(self, a: Self::Vector) -> Self::Vector;

    // Integers travel in the bits of floats. Where a CPU lacks the instructions, these run only in tests.

    /// Each lane gets the lowest bits of that lane in two vectors or four, those of the first lowest.
    #[inline(always)]
    fn join_low_bits<const COUNT: usize>(self, parts: [Self::Vector; COUNT]) -> Self::Vector {
        let (width, parts) = (32 / COUNT, parts.map(|part| self.lanes(part)));
        let join =
            |lane: usize| parts.iter().fold(0, |bits, part| bits >> width | part[lane].to_bits() << (32 - width));
        self.load(&std::array::from_fn::<_, WIDEST, _>(|lane| f32::from_bits(join(lane))))
    }

    /// Adds to each lane of `sums` the products of its two signed words in `a` and `b`.
    #[inline(always)]
    fn dot_words(self, a: Self::Vector, b: Self::Vector, sums: Self::Vector) -> Self::Vector {
        dot_by_lane::<_, i16, i16>(self, a, b, sums)
    }

    /// The same for four bytes, of which those of `a` have [`BYTE_OFFSET`] added.
    #[inline(always)]
    fn dot_bytes(self, a: Self::Vector, b: Self::Vector, sums: Self::Vector) -> Self::Vector {
        dot_bytes_by_lane(self, a, b, sums)
    }

    #[inline(always)]
    fn to_floats(self, integers: Self::Vector) -> Self::Vector {
        self.load(&self.lanes(integers).map(|lane| lane.to_bits().cast_signed() as f32))
    }

    /// The larger of `a` without its sign and `b`, which has none. What is not a number is the largest.
    #[inline(always)]
    fn larger_magnitude(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        let (a, b) = (self.lanes(a), self.lanes(b));
        self.load(&std::array::from_fn::<_, WIDEST, _>(|lane| {
            f32::from_bits(a[lane].abs().to_bits().max(b[lane].to_bits()))
        }))
    }

    /// Lane `i` is the sum of the lanes of vector `i`, or their [`Self::larger_magnitude`], whatever the others hold.
    #[inline(always)]
    fn across<const LARGEST: bool>(self, vectors: &[Self::Vector; WIDEST]) -> Self::Vector {
        let mut results = [0.0; WIDEST];
        for (result, &vector) in results.iter_mut().zip(vectors).take(Self::LANES) {
            let largest = f32::from_bits(self.lanes(vector).into_iter().map(f32::to_bits).max().unwrap_or(0));
            *result = if LARGEST { largest } else { self.sum(vector) };
        }
        self.load(&results)
    }

    /// Asks for the cache line at `address`, which need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    /// The same into the first level, for what is read once and soon.
    #[inline(always)]
    fn prefetch_near(self, _address: *const u8) {}

    /// Loads the first values, or all of fewer than a vector with zeros after them.
    #[inline(always)]
    fn load(self, values: &[f32]) -> Self::Vector {
        if values.len() >= Self::LANES {
            // SAFETY: there is a whole vector.
            return unsafe { self.read(values.as_ptr()) };
        }
        let mut padded = [0.0; WIDEST];
        padded[..values.len()].copy_from_slice(values);
        // SAFETY: no vector is wider.
        unsafe { self.read(padded.as_ptr()) }
    }

    /// Stores as many lanes as `values` has room for.
    #[inline(always)]
    fn store(self, vector: Self::Vector, values: &mut [f32]) {
        if values.len() >= Self::LANES {
            // SAFETY: there is room for a whole vector.
            return unsafe { self.write(vector, values.as_mut_ptr()) };
        }
        self.store_part(vector, values);
    }

    #[inline(always)]
    fn store_part(self, vector: Self::Vector, values: &mut [f32]) {
        values.copy_from_slice(&self.lanes(vector)[..values.len()]);
    }

    /// With zeros after them.
    #[inline(always)]
    fn lanes(self, vector: Self::Vector) -> [f32; WIDEST] {
        let mut lanes = [0.0; WIDEST];
        // SAFETY: no vector is wider.
        unsafe { self.write(vector, lanes.as_mut_ptr()) };
        lanes
    }

    #[inline(always)]
    fn sum(self, vector: Self::Vector) -> f32 {
        let (mut lanes, mut half) = (self.lanes(vector), Self::LANES / 2);
        while half > 0 {
            (0..half).for_each(|lane| lanes[lane] += lanes[lane + half]);
            half /= 2;
        }
        lanes[0]
    }

    #[inline(always)]
    fn total(self, values: &[f32]) -> f32 {
        let vectors = values.chunks_exact(Self::LANES);
        let (rest, mut sum) = (vectors.remainder().iter().sum::<f32>(), self.splat(0.0));
        for vector in vectors {
            sum = self.add(sum, self.load(vector));
        }
        self.sum(sum) + rest
    }

    #[inline(always)]
    fn dot(self, first: &[f32], second: &[f32]) -> f32 {
        let (first, second) = (first.chunks_exact(Self::LANES), second.chunks_exact(Self::LANES));
        let rest: f32 = first.remainder().iter().zip(second.remainder()).map(|(first, second)| first * second).sum();
        let mut sum = self.splat(0.0);
        for (first, second) in first.zip(second) {
            sum = self.mul_add(self.load(first), self.load(second), sum);
        }
        self.sum(sum) + rest
    }

    #[inline(always)]
    fn transpose(self, rows: Square) -> Square {
        std::array::from_fn(|column| rows.map(|row| row[column]))
    }

    /// For the few loops that are written apart for it.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn avx512(self) -> Option<Avx512> {
        None
    }

    /// Runs `work` in a function of its own that is compiled for this instruction set.
    fn run<W: Vectorized>(self, work: W) -> W::Output;

    /// The same with any further instructions that multiply integers.
    #[inline(always)]
    fn run_integers<W: Vectorized>(self, work: W) -> W::Output {
        self.run(work)
    }
}

#[inline(always)]
fn dot_bytes_by_lane<S: Simd>(simd: S, a: S::Vector, b: S::Vector, sums: S::Vector) -> S::Vector {
    if BYTE_OFFSET == 128 {
        dot_by_lane::<_, u8, i8>(simd, a, b, sums)
    } else {
        dot_by_lane::<_, i8, i8>(simd, a, b, sums)
    }
}

#[inline(never)]
fn dot_by_lane<S: Simd, A: Pod + Into<i32>, B: Pod + Into<i32>>(
    simd: S,
    a: S::Vector,
    b: S::Vector,
    sums: S::Vector,
) -> S::Vector {
    let ([a, b], mut sums) = ([a, b].map(|vector| simd.lanes(vector)), simd.lanes(sums));
    for (index, (&a, &b)) in cast_slice::<_, A>(&a).iter().zip(cast_slice::<_, B>(&b)).enumerate() {
        let sum = &mut sums[index * size_of::<A>() / size_of::<f32>()];
        *sum = f32::from_bits(sum.to_bits().wrapping_add_signed(a.into() * b.into()));
    }
    simd.load(&sums)
}

/// Declared here because [`Simd::avx512`] names it.
#[cfg(target_arch = "x86_64")]
/// With VNNI, which leaves out only the first generation: its clock drops sharply under wide vectors.
#[derive(Clone, Copy)]
pub struct Avx512(());

pub type Square = [[f32; NARROW]; NARROW];

/// Work to compile once per instruction set. `run` and all that it calls on vectors must be `#[inline(always)]`,
/// and no closure may hold vector arithmetic: it would be compiled without the instruction set.
pub trait Vectorized {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}
