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

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod dispatch;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

#[cfg(target_arch = "x86_64")]
pub(crate) use avx2::transpose_avx;
#[cfg(test)]
pub use dispatch::with_each_instruction_set;
pub use dispatch::{dispatch, dispatch_narrow};

/// The lanes of every instruction set but AVX-512.
pub const NARROW: usize = 8;
const WIDEST: usize = 16;

pub trait Simd: Copy {
    type Vector: Copy;
    const LANES: usize;

    /// # Safety
    /// `pointer` is valid for reading a whole vector.
    unsafe fn read(self, pointer: *const f32) -> Self::Vector;
    /// # Safety
    /// `pointer` is valid for writing a whole vector.
    unsafe fn write(self, vector: Self::Vector, pointer: *mut f32);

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

    /// Asks for the cache line at `address`, which need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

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
