//! Chooses how a convolution is computed, and lays out its weights for that method.

use std::sync::Arc;

use crate::{encoding::Encoding, product::PANEL, simd::NARROW, winograd::Winograd};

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
    Winograd(Box<Winograd>),
    /// One output channel, which would leave a panel nearly empty. Weights as `[inputs, taps]`.
    Dot,
    /// A dense layer whose weights are not packed: the bytes of `[inputs, outputs]` in this encoding.
    Stored { encoding: Arc<dyn Encoding>, is_coarse: bool },
}

#[derive(Clone, Debug)]
pub struct ConvScheme {
    pub shape: ConvShape,
    pub(crate) method: Method,
}

/// Above this many weights, a layer's transformed copy may be at most twice the size of the original.
const LARGE_LAYER: usize = 200_000;

impl ConvScheme {
    /// One multiplication per weight and output row. A row's result does not depend on which other rows are computed.
    pub fn direct(shape: ConvShape) -> Self {
        let method = if shape.outputs == 1 && shape.dilation == 1 { Method::Dot } else { Method::Direct };
        Self { shape, method }
    }

    /// Two to three times fewer multiplications where the shape allows, for about twice the weight memory.
    pub fn fewest_multiplications(shape: ConvShape) -> Self {
        if shape.taps == 1 || shape.stride > 1 || shape.outputs < PANEL || !shape.inputs.is_multiple_of(NARROW) {
            return Self::direct(shape);
        }
        let large = shape.inputs * shape.outputs * shape.taps > LARGE_LAYER;
        // The transforms cost about as much as this many more channels for each point.
        let work = |method: &Winograd| method.cost() * (shape.inputs.min(shape.outputs) + method.points) as f32;
        [6, 8, 10]
            .map(|points| Winograd::new(points, shape.taps))
            .into_iter()
            .filter(|method| !large || method.points * method.groups <= 2 * shape.taps)
            .min_by(|a, b| work(a).total_cmp(&work(b)))
            .map_or_else(|| Self::direct(shape), |method| Self { shape, method: Method::Winograd(Box::new(method)) })
    }

    /// For a long filter, a third fewer multiplications again, but exact to only 1e-4.
    pub fn coarse(shape: ConvShape) -> Self {
        let scheme = Self::fewest_multiplications(shape);
        if shape.taps < 7 || !matches!(scheme.method, Method::Winograd(_)) {
            return scheme;
        }
        Self { shape, method: Method::Winograd(Box::new(Winograd::new(16, shape.taps))) }
    }

    /// For a dense layer that reads its weights as the file has them. `None` if they do not make whole panels, or if
    /// they are quantized and this CPU is one on which ggml's integer kernels beat our floats.
    pub fn stored(inputs: usize, outputs: usize, encoding: impl Encoding) -> Option<Self> {
        let (block_len, _) = encoding.block();
        let fits = outputs.is_multiple_of(PANEL) && inputs.is_multiple_of(NARROW.max(block_len));
        let is_fast = cfg!(target_arch = "x86_64") || block_len == 1;
        (fits && is_fast).then_some(Self {
            shape: ConvShape::pointwise(inputs, outputs),
            method: Method::Stored { encoding: Arc::new(encoding), is_coarse: false },
        })
    }

    /// Lets a layer on stored Q8_0 weights round its input to 8 bits too, on a CPU where that is faster.
    pub fn with_coarse_input(mut self) -> Self {
        if let Method::Stored { is_coarse, .. } = &mut self.method {
            *is_coarse = true;
        }
        self
    }

    pub(crate) fn panels(&self) -> usize {
        self.shape.outputs.div_ceil(PANEL)
    }

    /// Floats of packed weights for one panel.
    pub(crate) fn panel_len(&self) -> usize {
        let ConvShape { inputs, taps, .. } = self.shape;
        match &self.method {
            Method::Direct => inputs * taps * PANEL,
            Method::Winograd(method) => inputs * method.points * method.groups * PANEL,
            Method::Dot => inputs * taps,
            Method::Stored { encoding, .. } => {
                let (block_len, block_bytes) = encoding.block();
                inputs * PANEL / block_len * block_bytes / size_of::<f32>()
            }
        }
    }

    pub fn packed_len(&self) -> usize {
        self.panels() * self.panel_len()
    }

    /// Fills `packed`. `filter(output, values)` gives one output channel's weights as `[taps, inputs]`.
    pub fn pack(&self, packed: &mut [f32], mut filter: impl FnMut(usize, &mut [f32])) {
        let ConvShape { inputs, outputs, taps, .. } = self.shape;
        let mut filters = vec![0.0; PANEL * inputs * taps];
        for (panel, packed) in packed.chunks_exact_mut(self.panel_len()).enumerate() {
            for (lane, values) in filters.chunks_exact_mut(inputs * taps).enumerate() {
                let output = panel * PANEL + lane;
                if output < outputs { filter(output, values) } else { values.fill(0.0) }
            }
            let across_panel = |input: usize, tap: usize| -> [f32; PANEL] {
                std::array::from_fn(|lane| filters[(lane * inputs + input) * taps + tap])
            };
            let rows = packed.as_chunks_mut::<PANEL>().0;
            match &self.method {
                Method::Stored { .. } => unreachable!("stored weights are read as they are"),
                Method::Dot => {
                    (0..inputs * taps).for_each(|at| packed[at] = filters[at % inputs * taps + at / inputs]);
                }
                Method::Direct => {
                    for input in 0..inputs {
                        (0..taps).for_each(|tap| rows[tap * inputs + input] = across_panel(input, tap));
                    }
                }
                Method::Winograd(method) => {
                    let mut group_taps = Vec::with_capacity(method.taps);
                    for (input, group) in
                        (0..inputs).flat_map(|input| (0..method.groups).map(move |group| (input, group)))
                    {
                        group_taps.clear();
                        group_taps
                            .extend((group * method.taps..taps).take(method.taps).map(|tap| across_panel(input, tap)));
                        for (point, factors) in method.filter[..method.points].iter().enumerate() {
                            let mut sum = [0.0; PANEL];
                            for (weights, factor) in group_taps.iter().zip(factors) {
                                sum = std::array::from_fn(|lane| sum[lane] + weights[lane] * factor);
                            }
                            rows[(point * method.groups + group) * inputs + input] = sum;
                        }
                    }
                }
            }
        }
    }
}
