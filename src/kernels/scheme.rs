//! How a convolution is computed, and the layout of its weights for that. `choice.rs` chooses it.

use std::sync::Arc;

use crate::{
    encoding::Encoding,
    numbers::{Numbers, PANEL},
    rounding::RoundPanel,
    simd::{Simd, Vectorized, dispatch},
    transform::Transform,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvShape {
    pub inputs: usize,
    pub outputs: usize,
    pub taps: usize,
    pub dilation: usize,
    pub stride: usize,
}

impl ConvShape {
    /// A dense layer.
    pub const fn pointwise(inputs: usize, outputs: usize) -> Self {
        Self { inputs, outputs, taps: 1, dilation: 1, stride: 1 }
    }

    /// Input rows that one output row depends on, first to last.
    pub const fn span(&self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Method {
    /// Weights as `[PANEL, inputs, taps, panels]`.
    Direct,
    /// Weights as `[PANEL, inputs, groups, points, panels]`.
    Transformed(Transform),
    /// One output channel, which would leave a panel nearly empty. Weights as `[inputs, taps]`.
    Dot,
    /// A dense layer whose weights are not packed: the bytes of `[inputs, outputs]` in this encoding.
    Stored(Arc<dyn Encoding>),
    /// The same for Q8_0, whose integers are multiplied as they are, with a scale for each block of them.
    ScaledBytes {
        #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only x64 has a kernel that does not"))]
        rounds_to_bytes: bool,
    },
}

#[derive(Clone, Debug)]
pub struct ConvScheme {
    pub shape: ConvShape,
    pub(crate) method: Method,
    pub(crate) numbers: Numbers,
    /// The inputs that are rounded together.
    pub(crate) run_len: usize,
    /// Floats of a panel's packed weights for one tap, or one point.
    pub(crate) point_len: usize,
}

impl ConvScheme {
    pub(crate) fn new(shape: ConvShape, method: Method, numbers: Numbers) -> Self {
        let depth = shape.inputs * if let Method::Transformed(transform) = &method { transform.groups } else { 1 };
        let run_len = numbers.run_len(depth).unwrap_or(depth).max(1);
        Self { shape, method, numbers, run_len, point_len: depth / run_len * numbers.packed_len(run_len) }
    }

    pub(crate) fn panels(&self) -> usize {
        self.shape.outputs.div_ceil(PANEL)
    }

    /// Floats of weights for one panel.
    pub(crate) fn panel_len(&self) -> usize {
        let ConvShape { inputs, taps, .. } = self.shape;
        let stored = |(block_len, block_bytes): (usize, usize)| inputs * PANEL / block_len * block_bytes / 4;
        match &self.method {
            Method::Direct => taps * self.point_len,
            Method::Transformed(transform) => transform.points * self.point_len,
            Method::Dot => inputs * taps,
            Method::Stored(encoding) => stored(encoding.block()),
            Method::ScaledBytes { .. } => stored((32, 34)),
        }
    }

    pub fn packed_len(&self) -> usize {
        self.panels() * self.panel_len()
    }

    /// Fills `packed`. `filter(output, values)` gives one output channel's weights as `[taps, inputs]`.
    pub fn pack(&self, packed: &mut [f32], mut filter: impl FnMut(usize, &mut [f32])) {
        let ConvShape { inputs, outputs, taps, .. } = self.shape;
        let (mut filters, mut by_tap) = (vec![0.0; PANEL * inputs * taps], vec![[0.0; PANEL]; inputs * taps]);
        for (panel, packed) in packed.chunks_exact_mut(self.panel_len()).enumerate() {
            for (lane, values) in filters.chunks_exact_mut(inputs * taps).enumerate() {
                let output = panel * PANEL + lane;
                if output < outputs { filter(output, values) } else { values.fill(0.0) }
            }
            for (tap, by_input) in by_tap.chunks_exact_mut(inputs).enumerate() {
                for (lane, filter) in filters.chunks_exact(inputs * taps).enumerate() {
                    by_input.iter_mut().zip(filter.chunks_exact(taps)).for_each(|(row, taps)| row[lane] = taps[tap]);
                }
            }
            dispatch(PackPanel { scheme: self, by_tap: &by_tap, packed });
        }
    }
}

struct PackPanel<'a> {
    scheme: &'a ConvScheme,
    /// `[inputs, taps]`
    by_tap: &'a [[f32; PANEL]],
    packed: &'a mut [f32],
}

impl Vectorized for PackPanel<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { scheme, by_tap, packed } = self;
        let (inputs, numbers, run_len) = (scheme.shape.inputs, scheme.numbers, scheme.run_len);
        match &scheme.method {
            Method::Stored(_) | Method::ScaledBytes { .. } => unreachable!("stored weights are read as they are"),
            Method::Dot => packed.iter_mut().zip(by_tap).for_each(|(weight, row)| *weight = row[0]),
            Method::Direct => {
                for (run, packed) in
                    by_tap.chunks_exact(run_len).zip(packed.chunks_exact_mut(numbers.packed_len(run_len)))
                {
                    simd.run_integers(RoundPanel { numbers, weights: run.as_flattened(), packed });
                }
            }
            Method::Transformed(transform) => {
                let mut at_point = vec![0.0; run_len * PANEL];
                for (factors, packed) in transform.filter.iter().zip(packed.chunks_exact_mut(scheme.point_len)) {
                    at_point.fill(0.0);
                    for (tap, weights) in by_tap.chunks_exact(inputs).enumerate() {
                        let sums = &mut at_point[tap / transform.taps * inputs * PANEL..];
                        let factor = factors[tap % transform.taps];
                        sums.iter_mut().zip(weights.as_flattened()).for_each(|(sum, weight)| *sum += weight * factor);
                    }
                    simd.run(RoundPanel { numbers, weights: &at_point, packed });
                }
            }
        }
    }
}
