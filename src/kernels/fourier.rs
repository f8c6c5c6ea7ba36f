//! Filtering through a real FFT of 16 or 32 rows. It needs about half the multiplications of Winograd's method for a
//! long filter, and being orthogonal it does not magnify rounding, so its products can be taken in 16-bit integers.
//!
//! A complex product takes three real ones: `(a + bi)(c + di)` is `(a + b)c - b(c + d) + i((a + b)c + a(d - c))`. So the
//! points are the two real frequencies, and then `a + b`, `a` and `b` for each other one.

use std::f64::consts::TAU;

use crate::simd::Simd;

/// Of `k / 32` turns, up to a quarter.
const COSINES: [f32; 9] = [
    1.0,
    0.980_785_25,
    0.923_879_5,
    0.831_469_6,
    std::f32::consts::FRAC_1_SQRT_2,
    0.555_570_24,
    0.382_683_43,
    0.195_090_32,
    0.0,
];

pub const fn points(len: usize) -> usize {
    3 * len / 2 - 1
}

/// What each tap adds to each point, `[point][tap]`. It has the inverse transform's scale.
pub fn filter(len: usize, taps: usize) -> Vec<Vec<f32>> {
    let row = |frequency: usize, scale: f64, mix: fn(f64, f64) -> f64| {
        let angles = (0..taps).map(|tap| -TAU * (frequency * tap) as f64 / len as f64);
        angles.map(|angle| (mix(angle.cos(), angle.sin()) * scale / len as f64) as f32).collect()
    };
    let mixes: [fn(f64, f64) -> f64; 3] = [|c, _| c, |c, d| d - c, |c, d| c + d];
    let complex = (1..len / 2).flat_map(|frequency| mixes.map(|mix| row(frequency, 2.0, mix)));
    [0, len / 2].map(|frequency| row(frequency, 1.0, mixes[0])).into_iter().chain(complex).collect()
}

/// A spectrum of `LEN` values has the real part of frequency `k` at `k`, and the imaginary one at `LEN - k`. This joins
/// those of the even and the odd rows.
#[inline(always)]
fn join<S: Simd, const HALF: usize, const LEN: usize>(
    simd: S,
    even: [S::Vector; HALF],
    odd: [S::Vector; HALF],
) -> [S::Vector; LEN] {
    let mut whole = [even[0]; LEN];
    (whole[0], whole[HALF]) = (simd.add(even[0], odd[0]), simd.sub(even[0], odd[0]));
    if HALF > 1 {
        (whole[HALF / 2], whole[LEN - HALF / 2]) = (even[HALF / 2], odd[HALF / 2]);
    }
    for k in 1..HALF / 2 {
        let (cosine, sine) = (simd.splat(COSINES[k * 32 / LEN]), COSINES[8 - k * 32 / LEN]);
        let real = simd.mul_add(simd.splat(-sine), odd[HALF - k], simd.mul(cosine, odd[k]));
        let imaginary = simd.mul_add(simd.splat(sine), odd[k], simd.mul(cosine, odd[HALF - k]));
        (whole[k], whole[HALF - k]) = (simd.add(even[k], real), simd.sub(even[k], real));
        (whole[LEN - k], whole[HALF + k]) = (simd.add(imaginary, even[HALF - k]), simd.sub(imaginary, even[HALF - k]));
    }
    whole
}

/// The transpose of [`join`], which undoes it but for a scale.
#[inline(always)]
fn part<S: Simd, const HALF: usize, const LEN: usize>(simd: S, whole: [S::Vector; LEN]) -> [[S::Vector; HALF]; 2] {
    let (mut even, mut odd) = ([simd.add(whole[0], whole[HALF]); HALF], [simd.sub(whole[0], whole[HALF]); HALF]);
    if HALF > 1 {
        (even[HALF / 2], odd[HALF / 2]) = (whole[HALF / 2], whole[LEN - HALF / 2]);
    }
    for k in 1..HALF / 2 {
        let (cosine, sine) = (simd.splat(COSINES[k * 32 / LEN]), COSINES[8 - k * 32 / LEN]);
        let (real, imaginary) = (simd.sub(whole[k], whole[HALF - k]), simd.add(whole[LEN - k], whole[HALF + k]));
        (even[k], even[HALF - k]) = (simd.add(whole[k], whole[HALF - k]), simd.sub(whole[LEN - k], whole[HALF + k]));
        odd[k] = simd.mul_add(simd.splat(sine), imaginary, simd.mul(cosine, real));
        odd[HALF - k] = simd.mul_add(simd.splat(-sine), real, simd.mul(cosine, imaginary));
    }
    [even, odd]
}

/// A transform of `LEN` vectors that are `stride` floats apart. Each length is built on the next shorter one.
pub trait Fft<const LEN: usize>: Simd {
    /// # Safety
    /// All the vectors are valid for reading.
    unsafe fn forward(self, rows: *const f32, stride: usize) -> [Self::Vector; LEN];
    /// # Safety
    /// All the vectors are valid for writing.
    unsafe fn backward(self, spectrum: [Self::Vector; LEN], rows: *mut f32, stride: usize);
}

impl<S: Simd> Fft<1> for S {
    #[inline(always)]
    unsafe fn forward(self, rows: *const f32, _: usize) -> [S::Vector; 1] {
        // SAFETY: the caller's promise.
        [unsafe { self.read(rows) }]
    }

    #[inline(always)]
    unsafe fn backward(self, [vector]: [S::Vector; 1], rows: *mut f32, _: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.write(vector, rows) }
    }
}

macro_rules! doubling {
    ($($half:literal => $len:literal),+) => {$(
        impl<S: Simd> Fft<$len> for S {
            #[inline(always)]
            unsafe fn forward(self, rows: *const f32, stride: usize) -> [S::Vector; $len] {
                // SAFETY: these are the even and the odd ones of the caller's vectors.
                unsafe {
                    let even = Fft::<$half>::forward(self, rows, 2 * stride);
                    join(self, even, Fft::<$half>::forward(self, rows.add(stride), 2 * stride))
                }
            }

            #[inline(always)]
            unsafe fn backward(self, spectrum: [S::Vector; $len], rows: *mut f32, stride: usize) {
                let [even, odd] = part::<S, $half, $len>(self, spectrum);
                // SAFETY: as above.
                unsafe {
                    self.backward(even, rows, 2 * stride);
                    self.backward(odd, rows.add(stride), 2 * stride);
                }
            }
        }
    )+};
}
doubling!(1 => 2, 2 => 4, 4 => 8, 8 => 16, 16 => 32);

/// From `LEN` rows of `channels` values to a row for each point. Each slice comes with the stride of its rows.
#[inline(always)]
pub fn evaluate<S: Fft<LEN>, const LEN: usize>(
    simd: S,
    (input, input_stride): (&[f32], usize),
    (output, stride): (&mut [f32], usize),
    channels: usize,
) {
    assert!(channels.is_multiple_of(S::LANES) && (LEN - 1) * input_stride + channels <= input.len());
    assert!((points(LEN) - 1) * stride + channels <= output.len());
    for at in (0..channels).step_by(S::LANES) {
        // SAFETY: the assertions cover every row on both sides, in whole vectors.
        unsafe {
            let (spectrum, output) = (simd.forward(input.as_ptr().add(at), input_stride), output.as_mut_ptr().add(at));
            simd.write(spectrum[0], output);
            simd.write(spectrum[LEN / 2], output.add(stride));
            for k in 1..LEN / 2 {
                simd.write(simd.add(spectrum[k], spectrum[LEN - k]), output.add((3 * k - 1) * stride));
                simd.write(spectrum[k], output.add(3 * k * stride));
                simd.write(spectrum[LEN - k], output.add((3 * k + 1) * stride));
            }
        }
    }
}

/// From the products at each point to `LEN` rows. Only the first `LEN + 1 - taps` are results: the others wrap round.
#[inline(always)]
pub fn interpolate<S: Fft<LEN>, const LEN: usize>(
    simd: S,
    (products, stride): (&[f32], usize),
    (output, output_stride): (&mut [f32], usize),
    channels: usize,
) {
    assert!(channels.is_multiple_of(S::LANES) && (points(LEN) - 1) * stride + channels <= products.len());
    assert!((LEN - 1) * output_stride + channels <= output.len());
    for at in (0..channels).step_by(S::LANES) {
        // SAFETY: the assertions cover every row on both sides, in whole vectors.
        unsafe {
            let products = products.as_ptr().add(at);
            let mut spectrum = [simd.read(products); LEN];
            spectrum[LEN / 2] = simd.read(products.add(stride));
            for k in 1..LEN / 2 {
                let shared = simd.read(products.add((3 * k - 1) * stride));
                spectrum[k] = simd.sub(shared, simd.read(products.add((3 * k + 1) * stride)));
                spectrum[LEN - k] = simd.add(shared, simd.read(products.add(3 * k * stride)));
            }
            simd.backward(spectrum, output.as_mut_ptr().add(at), output_stride);
        }
    }
}
