//! The CUDA kernels that make one pass over a signal, `[channels, time, batch]`.

use std::ffi::CStr;

use breeze_kernels::{Activation, ConvExtent, ConvShape, Fusion, Pointwise};

use super::{ActivationParameters, NormParameters, Operand, Parameters, Reach};
use crate::graph::{Norm, Tensor};

#[repr(C)]
struct Windows {
    input: Operand,
    /// The scale, the shift, and Snake's frequency and gain.
    by_channel: [Operand; 4],
    residuals: [Operand; 2],
    activation: ActivationParameters,
    factor: f32,
    reach: Reach,
}

impl Parameters for Windows {
    const KERNEL: &CStr = c"breeze_windows_1";
}

#[repr(C)]
struct Depthwise {
    input: Operand,
    weights: Operand,
    bias: Operand,
    reach: Reach,
    repeats_edges: i32,
}

impl Parameters for Depthwise {
    const KERNEL: &CStr = c"breeze_depthwise_1";
}

#[repr(C)]
struct Gate {
    input: Operand,
    halves: [ActivationParameters; 2],
}

impl Parameters for Gate {
    const KERNEL: &CStr = c"breeze_gate_1";
}

#[repr(C)]
struct Normalize {
    input: Operand,
    norm: NormParameters,
    activation: ActivationParameters,
}

impl Parameters for Normalize {
    const KERNEL: &CStr = c"breeze_normalize_1";
}

/// What the windows kernel does to each value, in order.
struct Steps<'g> {
    /// As in [`Windows`].
    by_channel: [Option<Tensor<'g>>; 4],
    activation: Activation,
    residuals: [Option<Tensor<'g>>; 2],
    factor: f32,
}

impl<'g> From<Pointwise<Tensor<'g>>> for Steps<'g> {
    fn from(Pointwise { affine, snake, activation }: Pointwise<Tensor<'g>>) -> Self {
        let [[scale, shift], [frequency, gain]] =
            [affine, snake].map(|pair| pair.map_or([None; 2], |pair| pair.map(Some)));
        Self { by_channel: [scale, shift, frequency, gain], activation, residuals: [None; 2], factor: 1.0 }
    }
}

impl<'g> Tensor<'g> {
    pub(in crate::graph) fn activate_on_cuda(self, function: Pointwise<Self>) -> Option<Self> {
        self.gather(function.into(), Reach::OWN_ROW, self.len(1))
    }

    /// All that follows a convolution's product, if anything does.
    pub(in crate::graph) fn finish_on_cuda(self, bias: Option<Self>, fusion: &Fusion<Self>) -> Option<Self> {
        let &Fusion { after: activation, residuals, scale: factor, .. } = fusion;
        if bias.is_none()
            && activation == Activation::Identity
            && residuals.iter().all(Option::is_none)
            && factor == 1.0
        {
            return None;
        }
        let steps = Steps { by_channel: [None, bias, None, None], activation, residuals, factor };
        self.gather(steps, Reach::OWN_ROW, self.len(1))
    }

    /// The windows of a convolution, after a function of their values.
    pub(in crate::graph) fn windows_on_cuda(
        self,
        function: Pointwise<Self>,
        shape: &ConvShape,
        extent: ConvExtent,
    ) -> Option<Self> {
        self.gather(function.into(), Reach::of(shape, extent)?, extent.output_rows)
    }

    fn gather(self, steps: Steps<'g>, reach: Reach, rows: usize) -> Option<Self> {
        self.graph.find_kernel::<Windows>()?;
        let shape = [self.len(0).checked_mul(reach.taps as usize)?, rows, self.len(2), self.len(3)];
        let fits = steps.by_channel.iter().flatten().all(|values| values.shape() == [self.len(0), 1, 1, 1])
            && steps.residuals.iter().flatten().all(|residual| residual.shape() == shape);
        let floats = |tensor: Option<Self>| tensor.map(Self::floats);
        let (input, by_channel, residuals) =
            fits.then(|| (self.floats(), steps.by_channel.map(floats), steps.residuals.map(floats)))?;
        let parameters = Windows {
            input: input.into(),
            by_channel: by_channel.map(Operand::from),
            residuals: residuals.map(Operand::from),
            activation: steps.activation.into(),
            factor: steps.factor,
            reach,
        };
        let inputs = [Some(input)].into_iter().chain(by_channel).chain(residuals).flatten();
        // SAFETY: all are contiguous F32 of the shapes checked, and the kernel reads no row outside the input.
        unsafe { self.graph.launch(parameters, inputs, shape) }
    }

    /// The weights are `[channels, taps]` and the bias `[channels]`, as the caller has checked.
    pub(in crate::graph) fn depthwise_on_cuda(
        self,
        [weights, bias]: [Self; 2],
        shape: &ConvShape,
        extent: ConvExtent,
        repeats_edges: bool,
    ) -> Option<Self> {
        self.graph.find_kernel::<Depthwise>()?;
        let inputs = [self, weights, bias].map(Self::floats);
        let [input, weights, bias] = inputs.map(Operand::from);
        let parameters =
            Depthwise { input, weights, bias, reach: Reach::of(shape, extent)?, repeats_edges: repeats_edges.into() };
        // SAFETY: all are contiguous F32 with the same channels, and the kernel reads no row outside the input.
        unsafe { self.graph.launch(parameters, inputs, [self.len(0), extent.output_rows, extent.batch, 1]) }
    }

    /// For an even number of channels.
    pub(in crate::graph) fn gate_on_cuda(self, halves: [Activation; 2]) -> Option<Self> {
        self.graph.find_kernel::<Gate>()?;
        let (input, [doubled, time, batch, volumes]) = (self.floats(), self.shape());
        let parameters = Gate { input: input.into(), halves: halves.map(ActivationParameters::from) };
        // SAFETY: the input is contiguous F32, with two values for each of the output.
        unsafe { self.graph.launch(parameters, [input], [doubled / 2, time, batch, volumes]) }
    }

    /// For a layer norm. ggml's RMS norm is one launch already.
    pub(in crate::graph) fn normalize_on_cuda(self, norm: Norm<Self>, activation: Activation) -> Option<Self> {
        self.graph.find_kernel::<Normalize>()?;
        let affine = [norm.scale, norm.shift?];
        let input = affine.iter().all(|values| values.is_vector(self.len(0))).then(|| self.floats())?;
        let parameters = Normalize { input: input.into(), norm: Some(norm).into(), activation: activation.into() };
        // SAFETY: all are contiguous F32 with the same channels.
        unsafe { self.graph.launch(parameters, [input].into_iter().chain(affine), self.shape()) }
    }
}
