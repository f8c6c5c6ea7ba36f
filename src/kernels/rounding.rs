//! Floats as integers, for products whose inner loop has nothing else. A run of inputs has one scale for each row of
//! activations, and one for each output's weights.
//!
//! Words are scaled by their Euclidean length, not their peak. No sum of products exceeds the product of the two
//! lengths, so none can overflow, however long the run. A product of 512 inputs is exact to 2e-4 (74 dB).
//!
//! A lane of 32 bits holds the values that are a panel apart: 0 and 16, 1 and 17, and so on.

use crate::{
    numbers::{Numbers, PANEL},
    simd::{BYTE_OFFSET, OFFSETS, Simd, Vectorized},
};

/// Rounding can add 12 to a run's length, and the product of the two must stay under 2^31.
const ROW_LENGTH: f32 = 32_740.0;
const FILTER_LENGTH: f32 = 65_500.0;
/// Keeps the scale of silence above zero, and covers what underflows when it is squared.
pub const LEAST_SQUARES: f32 = 1e-30;
/// Adding this leaves a whole number in a float's lowest bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// A block as ggml rounds it, so that its peak is 127, and what to multiply that by: not finite if a value is not.
#[inline(always)]
pub fn to_bytes<const LEN: usize>(values: &[f32; LEN]) -> ([i8; LEN], f32) {
    // The bits of floats without their signs are ordered as the floats are, and compare faster.
    let peak = f32::from_bits(values.iter().fold(0, |peak, value| value.abs().to_bits().max(peak)));
    let (factor, mut bytes) = ((127.0 / peak).min(f32::MAX), [0; LEN]);
    #[cfg(target_arch = "aarch64")]
    for (bytes, &values) in bytes.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0) {
        *bytes = crate::simd::arm::nearest_bytes(values, factor);
    }
    #[cfg(target_arch = "x86_64")]
    for (byte, value) in bytes.iter_mut().zip(values) {
        *byte = (value * factor + ROUNDER).to_bits() as i8;
    }
    (bytes, peak / 127.0)
}

/// Rounds runs of activations, which lie side by side.
pub struct RoundRuns<'a> {
    pub numbers: Numbers,
    pub values: &'a [f32],
    pub run_len: usize,
    /// With the lanes from one run to the next.
    pub rounded: (&'a mut [f32], usize),
    /// One for each run: what its integers are to be multiplied by. It is not finite if a value is not.
    pub scales: &'a mut [f32],
}

impl Vectorized for RoundRuns<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        match self.numbers {
            Numbers::Bytes => self.round::<S, 4>(simd),
            _ => self.round::<S, 2>(simd),
        }
    }
}

impl RoundRuns<'_> {
    /// A vector of runs at a time, so that they share the sums across lanes, the root and the division.
    #[inline(always)]
    fn round<S: Simd, const COUNT: usize>(self, simd: S) {
        let Self { values, run_len, rounded: (rounded, stride), scales, .. } = self;
        let (units, unit) = (run_len / (COUNT * PANEL), COUNT * PANEL);
        assert!(units * unit == run_len && scales.len() * run_len <= values.len());
        assert!((scales.len() - 1) * stride + units * PANEL <= rounded.len());
        for (batch, scales) in scales.chunks_mut(S::LANES).enumerate() {
            let (first, count) = (batch * S::LANES, scales.len());
            let mut sizes = [simd.splat(0.0); PANEL];
            for (index, size) in sizes.iter_mut().enumerate().take(count) {
                let mut parts = [simd.splat(0.0); 2];
                for pair in 0..run_len / (2 * S::LANES) {
                    for (half, part) in parts.iter_mut().enumerate() {
                        // SAFETY: the first assertion covers every run.
                        let value = unsafe {
                            simd.read(values.as_ptr().add((first + index) * run_len + (2 * pair + half) * S::LANES))
                        };
                        *part = if COUNT == 2 {
                            simd.mul_add(value, value, *part)
                        } else {
                            simd.larger_magnitude(value, *part)
                        };
                    }
                }
                *size =
                    if COUNT == 2 { simd.add(parts[0], parts[1]) } else { simd.larger_magnitude(parts[0], parts[1]) };
            }
            let scale = if COUNT == 2 {
                let length = simd.sqrt(simd.add(simd.across::<false>(&sizes), simd.splat(LEAST_SQUARES)));
                simd.mul(length, simd.splat(ROW_LENGTH.recip()))
            } else {
                simd.mul_add(simd.across::<true>(&sizes), simd.splat(1.0 / 127.0), simd.splat(LEAST_SQUARES))
            };
            simd.store(scale, scales);
            let factors = simd.lanes(simd.div(simd.splat(1.0), scale));
            for (index, &factor) in (first..).zip(&factors[..count]) {
                // SAFETY: the assertions cover every run on both sides.
                let (run, lanes) = unsafe {
                    (
                        values.get_unchecked(index * run_len..(index + 1) * run_len),
                        rounded.get_unchecked_mut(index * stride..index * stride + units * PANEL),
                    )
                };
                let offset = if COUNT == 4 { BYTE_OFFSET.into() } else { 0.0 };
                pack::<S, COUNT, 1>(simd, run.as_chunks().0, [simd.splat(factor); 2], offset, lanes.as_chunks_mut().0);
            }
        }
    }
}

/// Each `COUNT` rows of floats that are `APART` become one of integers. There is a factor for each vector of a row.
#[inline(always)]
fn pack<S: Simd, const COUNT: usize, const APART: usize>(
    simd: S,
    rows: &[[f32; PANEL]],
    factors: [S::Vector; 2],
    offset: f32,
    packed: &mut [[f32; PANEL]],
) {
    for (rows, packed) in
        rows.as_chunks::<APART>().0.as_chunks::<COUNT>().0.iter().zip(packed.as_chunks_mut::<APART>().0)
    {
        for (index, packed) in packed.iter_mut().enumerate() {
            for (vector, factor) in factors.into_iter().enumerate().take(PANEL / S::LANES) {
                let mut wholes = [simd.splat(ROUNDER + offset); COUNT];
                for (whole, rows) in wholes.iter_mut().zip(rows) {
                    *whole = simd.mul_add(simd.load(&rows[index][vector * S::LANES..]), factor, *whole);
                }
                simd.store(simd.join_low_bits(wholes), &mut packed[vector * S::LANES..]);
            }
        }
    }
}

/// Writes a run of a panel's weights, `[PANEL, inputs]`, as the product reads it.
pub struct RoundPanel<'a> {
    pub numbers: Numbers,
    pub weights: &'a [f32],
    pub packed: &'a mut [f32],
}

impl Vectorized for RoundPanel<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { numbers, weights, packed } = self;
        if numbers == Numbers::Floats {
            return packed.copy_from_slice(weights);
        }
        let rows = weights.as_chunks::<PANEL>().0;
        let (header, packed) = packed.as_chunks_mut::<PANEL>().0.split_at_mut(numbers.header_rows());
        let mut factors = [simd.splat(0.0); 2];
        for (factor, lane) in factors.iter_mut().zip((0..PANEL).step_by(S::LANES)) {
            // Four of each, because every step waits for the one before.
            let [mut squares, mut peaks] = [[simd.splat(LEAST_SQUARES); 4]; 2];
            for rows in rows.as_chunks::<4>().0 {
                for ((squares, peak), row) in squares.iter_mut().zip(&mut peaks).zip(rows) {
                    let square = simd.mul(simd.load(&row[lane..]), simd.load(&row[lane..]));
                    (*squares, *peak) = (simd.add(*squares, square), simd.max(*peak, square));
                }
            }
            let length = simd.sqrt(simd.add(simd.add(squares[0], squares[1]), simd.add(squares[2], squares[3])));
            let peak = simd.sqrt(simd.max(simd.max(peaks[0], peaks[1]), simd.max(peaks[2], peaks[3])));
            // The length comes last, and times nothing for bytes, so that a weight which is not finite shows.
            let scale = match numbers {
                Numbers::Bytes => simd.mul_add(length, simd.splat(0.0), simd.mul(peak, simd.splat(1.0 / 127.0))),
                _ => simd.max(simd.div(peak, simd.splat(ROW_LENGTH)), simd.div(length, simd.splat(FILTER_LENGTH))),
            };
            simd.store(scale, &mut header[0][lane..]);
            *factor = simd.div(simd.splat(1.0), scale);
        }
        if numbers == Numbers::Words {
            return pack::<S, 2, PANEL>(simd, rows, factors, 0.0, packed);
        }
        pack::<S, 4, PANEL>(simd, rows, factors, 0.0, packed);
        for lane in (0..PANEL).step_by(S::LANES) {
            let (offsets, mut added) = (simd.splat(f32::from_bits(OFFSETS)), simd.splat(0.0));
            for row in &*packed {
                added = simd.dot_bytes(offsets, simd.load(&row[lane..]), added);
            }
            simd.store(added, &mut header[1][lane..]);
        }
        header[1] = header[1].map(|added| f32::from_bits(added.to_bits().wrapping_neg()));
    }
}
