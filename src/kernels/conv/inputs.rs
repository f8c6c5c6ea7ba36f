//! A block's input rows in the numbers that its product takes.

use std::ops::Range;

use crate::{
    numbers::{Numbers, PANEL},
    product::{Rows, Scales},
    rounding::RoundRuns,
    scheme::{ConvScheme, ConvShape},
    simd::Simd,
};

pub struct Inputs<'a> {
    lanes: &'a [f32],
    /// One for each run. Floats have none.
    scales: &'a [f32],
}

impl<'a> Inputs<'a> {
    /// Floats for the lanes and for the scales of so many rows.
    fn scratch_parts(scheme: &ConvScheme, rows: usize) -> [usize; 2] {
        let values = if scheme.numbers == Numbers::Floats { 0 } else { rows * scheme.shape.inputs };
        [values / scheme.numbers.in_lane(), (values / scheme.run_len).next_multiple_of(PANEL)]
    }

    pub fn scratch_len(scheme: &ConvScheme, rows: usize) -> usize {
        Self::scratch_parts(scheme, rows).iter().sum()
    }

    /// Also gives what is left of `scratch`.
    #[inline(always)]
    pub fn new<S: Simd>(
        simd: S,
        scheme: &ConvScheme,
        values: &'a [f32],
        scratch: &'a mut [f32],
    ) -> (Self, &'a mut [f32]) {
        let (numbers, run_len) = (scheme.numbers, scheme.run_len);
        if numbers == Numbers::Floats {
            return (Self { lanes: values, scales: &[] }, scratch);
        }
        let [lanes_len, scales_len] = Self::scratch_parts(scheme, values.len() / scheme.shape.inputs);
        let (lanes, rest) = scratch.split_at_mut(lanes_len);
        let (scales, rest) = rest.split_at_mut(scales_len);
        let scales = &mut scales[..values.len() / run_len];
        simd.run(RoundRuns { numbers, values, run_len, rounded: (lanes, run_len / numbers.in_lane()), scales });
        (Self { lanes, scales }, rest)
    }

    /// What some output rows read.
    #[inline(always)]
    pub fn windows(&self, scheme: &ConvScheme, rows: &Range<usize>) -> Rows<'a> {
        let (ConvShape { inputs, taps, dilation, stride, .. }, numbers) = (scheme.shape, scheme.numbers);
        let (run_len, runs) = (scheme.run_len / numbers.in_lane(), inputs / scheme.run_len);
        // Without dilation, the taps of a row lie side by side, and floats take them as one.
        let is_one = numbers == Numbers::Floats && dilation == 1;
        let (segments, segment_len) = if is_one { (1, taps * inputs) } else { (taps * runs, run_len) };
        let values = self.scales.get(rows.start * stride * runs..).unwrap_or_default();
        Rows {
            values: &self.lanes[rows.start * stride * runs * run_len..],
            count: rows.len(),
            stride: stride * runs * run_len,
            segments,
            segment_len,
            segment_stride: dilation * run_len,
            scales: Scales { numbers, values, stride: stride * runs, segment_stride: dilation },
        }
    }
}
