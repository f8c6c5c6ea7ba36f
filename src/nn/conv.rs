//! Convolutions over time. Each reads `weight` in PyTorch's layout and, if the file has one, `bias`.

use std::sync::Arc;

use breeze_error::{Result, ensure};
use breeze_kernels::{ConvScheme, ConvShape, Precision};
use breeze_runtime::{DType, Mapped, Tensor, Weight};
use breeze_weights::{FileTensor, Loader};

use crate::Fusion;

/// Kernels size their working memory by the span, so a file must not be able to make it huge.
const LONGEST_SPAN: usize = 1 << 14;

#[derive(Clone, Copy, Debug)]
pub struct ConvSpec {
    shape: ConvShape,
    /// `None` keeps the length.
    padding: Option<[usize; 2]>,
    scheme: fn(ConvShape, Precision) -> ConvScheme,
}

impl ConvSpec {
    /// With zeros on both sides, so that the length is kept.
    pub fn new(inputs: usize, outputs: usize, taps: usize) -> Self {
        Self {
            shape: ConvShape { taps, ..ConvShape::pointwise(inputs, outputs) },
            padding: None,
            scheme: ConvScheme::fewest_multiplications,
        }
    }

    pub fn dilation(self, dilation: usize) -> Self {
        Self { shape: ConvShape { dilation, ..self.shape }, ..self }
    }

    pub fn stride(self, stride: usize) -> Self {
        Self { shape: ConvShape { stride, ..self.shape }, ..self }
    }

    pub fn padding(self, before: usize, after: usize) -> Self {
        Self { padding: Some([before, after]), ..self }
    }

    /// Forgoes a transform on the CPU, which is two to five times faster on long signals but takes twice the memory, is
    /// less exact, and rounds a row differently in different windows.
    pub fn direct(self) -> Self {
        Self { scheme: ConvScheme::direct, ..self }
    }

    /// The ordinary convolution that computes this transposed one: see [`ConvTranspose1d`].
    fn of_phases(self) -> Self {
        let ConvShape { inputs, outputs, taps, stride, .. } = self.shape;
        let steps = taps.div_ceil(stride);
        Self { scheme: self.scheme, ..Self::new(inputs, outputs * stride, steps) }.padding(steps - 1, steps - 1)
    }

    fn checked_padding(&self) -> Result<[usize; 2]> {
        let ConvShape { inputs, outputs, taps, dilation, stride } = self.shape;
        let possible = ![inputs, outputs, taps, dilation, stride].contains(&0)
            && taps.saturating_mul(dilation).max(stride) <= LONGEST_SPAN;
        ensure!(possible, ModelInvalid, "a convolution has the impossible sizes {:?}", self.shape);
        let overhang = self.shape.span() - 1;
        Ok(self.padding.unwrap_or([overhang / 2, overhang - overhang / 2]))
    }
}

enum Filters {
    Packed(ConvScheme, Weight),
    /// `[inputs * taps, outputs]`
    Matrix(Weight),
    /// The same, where a GPU must not round the input to match narrow weights.
    ExactMatrix(Weight),
    /// As the file has them, and how a graph makes that matrix of them. A GPU does so far sooner than the host.
    Unarranged(Weight, Arrange),
}

type Arrange = for<'g> fn(Tensor<'g>) -> Tensor<'g>;

impl Filters {
    /// For the CPU. `open` is as for [`Conv1d::from_filters`].
    fn packed<Read: FnMut(usize, &mut [f32])>(
        loader: &Loader,
        scheme: ConvScheme,
        open: impl Fn() -> Read + Send + Sync + 'static,
    ) -> Result<Self> {
        let packer = scheme.clone();
        let packed =
            loader.current_stage().computed(&[scheme.packed_len()], move |packed| packer.pack(packed, open()))?;
        Ok(Self::Packed(scheme, packed))
    }

    /// `None` unless they will be uploaded often, and every GPU can rearrange their type.
    fn unarranged(loader: &Loader, weight: &FileTensor, shape: &[usize], arrange: Arrange) -> Result<Option<Self>> {
        let suits = loader.uploads_often() && matches!(weight.dtype(), DType::F16 | DType::F32);
        let stored = || loader.current_stage().stored(weight.dtype(), shape, Arc::new(weight.clone()));
        suits.then(|| Ok(Self::Unarranged(stored()?, arrange))).transpose()
    }
}

/// From `[taps, inputs, outputs]`.
fn arrange_taps(filters: Tensor<'_>) -> Tensor<'_> {
    let [taps, inputs, outputs, _] = filters.shape();
    let by_tap = if taps == 1 { filters } else { filters.transpose() };
    by_tap.to(DType::F32).reshape(&[inputs * taps, outputs])
}

/// From a transposed convolution's `[stride, steps, outputs, inputs]`.
fn arrange_phases(filters: Tensor<'_>) -> Tensor<'_> {
    let [stride, steps, outputs, inputs] = filters.shape();
    let step = |index: usize| filters.slice(1, index..index + 1).permute([3, 1, 2, 0]).to(DType::F32).contiguous();
    let reversed = (1..steps).fold(step(0), |later, index| step(index).concat(later, 1));
    reversed.reshape(&[inputs * steps, outputs * stride])
}

pub struct Conv1d {
    shape: ConvShape,
    padding: [usize; 2],
    filters: Filters,
    bias: Option<Weight>,
}

impl Conv1d {
    fn new(spec: ConvSpec, filters: Filters, bias: Option<Weight>) -> Result<Self> {
        Ok(Self { shape: spec.shape, padding: spec.checked_padding()?, filters, bias })
    }

    /// `weight` is `[taps, inputs, outputs]`.
    pub fn load(loader: &Loader, spec: ConvSpec) -> Result<Self> {
        let ConvShape { inputs, outputs, taps, .. } = spec.shape;
        let weight = loader.tensor("weight", &[taps, inputs, outputs])?;
        let bias = optional_bias(loader, outputs)?;
        if let Some(filters) = Filters::unarranged(loader, &weight, &[taps, inputs, outputs], arrange_taps)? {
            return Self::new(spec, filters, bias);
        }
        Self::from_filters(loader, spec, bias, move || filters_of(&weight))
    }

    /// For filters that are computed. `open` is called whenever they are loaded, and what it returns fills in one
    /// output channel's `[taps, inputs]`.
    pub fn from_filters<Read: FnMut(usize, &mut [f32])>(
        loader: &Loader,
        spec: ConvSpec,
        bias: Option<Weight>,
        open: impl Fn() -> Read + Send + Sync + 'static,
    ) -> Result<Self> {
        let (shape, padding, stage) = (spec.shape, spec.checked_padding()?, loader.current_stage());
        let ConvShape { inputs, outputs, taps, .. } = shape;
        let filters = if stage.device().is_cpu() {
            Filters::packed(loader, (spec.scheme)(shape, loader.precision()), open)?
        } else {
            Filters::Matrix(stage.computed(&[inputs * taps, outputs], move |matrix| {
                let (mut read, mut filter) = (open(), vec![0.0; inputs * taps]);
                for (output, row) in matrix.chunks_exact_mut(inputs * taps).enumerate() {
                    read(output, &mut filter);
                    transpose(&filter, taps, row);
                }
            })?)
        };
        Ok(Self { shape, padding, filters, bias })
    }

    /// A dense layer for the CPU, with `matrix` packed for this scheme.
    pub(super) fn load_packed(loader: &Loader, scheme: ConvScheme, matrix: FileTensor) -> Result<Self> {
        let shape = scheme.shape;
        let filters = Filters::packed(loader, scheme, move || filters_of(&matrix))?;
        Ok(Self { shape, padding: [0, 0], filters, bias: optional_bias(loader, shape.outputs)? })
    }

    /// A dense layer on a matrix of any stored type.
    pub(super) fn from_matrix(matrix: Weight, bias: Option<Weight>) -> Self {
        let [inputs, outputs, ..] = matrix.shape();
        Self { shape: ConvShape::pointwise(inputs, outputs), padding: [0, 0], filters: Filters::Matrix(matrix), bias }
    }

    /// The same layer, whose input a GPU keeps whole if it can.
    pub(super) fn with_exact_input(self) -> Self {
        let Filters::Matrix(matrix) = self.filters else { return self };
        Self { filters: Filters::ExactMatrix(matrix), ..self }
    }

    /// A dense layer on the bytes of a matrix in the file: see [`ConvScheme::stored`].
    pub(super) fn from_stored(scheme: ConvScheme, bytes: Weight, bias: Option<Weight>) -> Self {
        Self { shape: scheme.shape, padding: [0, 0], filters: Filters::Packed(scheme, bytes), bias }
    }

    /// The matrix and the bias, unless the filters are in another form.
    pub(super) fn matrix(&self) -> Option<(&Weight, Option<&Weight>)> {
        if let Filters::Matrix(matrix) = &self.filters { Some((matrix, self.bias.as_ref())) } else { None }
    }

    pub fn shape(&self) -> ConvShape {
        self.shape
    }

    /// Rows on either side that an output row depends on.
    pub fn margin(&self) -> usize {
        self.padding[0].max(self.padding[1])
    }

    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.fused(x, Fusion::default())
    }

    pub fn fused<'g>(&self, x: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        self.padded(x, self.padding, fusion)
    }

    /// With other padding than the layer's own, as when earlier rows come from a stream's state.
    pub fn padded<'g>(&self, x: Tensor<'g>, padding: [usize; 2], fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let graph = x.graph();
        let bias = self.bias.as_ref().map(|bias| graph.weight(bias));
        match &self.filters {
            Filters::Packed(scheme, packed) => x.convolve_packed(scheme, graph.weight(packed), bias, padding, fusion),
            Filters::Matrix(matrix) => x.convolve_by_matmul(&self.shape, graph.weight(matrix), bias, padding, fusion),
            Filters::ExactMatrix(matrix) => {
                let matrix = graph.weight(matrix);
                x.convolve_on_cuda(&self.shape, matrix, bias, padding, fusion)
                    .unwrap_or_else(|| x.convolve_by_matmul(&self.shape, matrix, bias, padding, fusion))
            }
            Filters::Unarranged(filters, arrange) => {
                x.convolve_by_matmul(&self.shape, arrange(graph.weight(filters)), bias, padding, fusion)
            }
        }
    }
}

/// Each input row gives `stride` output rows, which lie in memory exactly as one row of `stride` times the channels.
/// So this is an ordinary convolution with that many outputs and `taps / stride` taps, and as fast as one.
pub struct ConvTranspose1d {
    phases: Conv1d,
    outputs: usize,
    taps: usize,
    stride: usize,
}

impl ConvTranspose1d {
    /// `weight` is `[taps, outputs, inputs]`. The spec's dilation and padding are not used.
    pub fn load(loader: &Loader, spec: ConvSpec) -> Result<Self> {
        spec.checked_padding()?;
        let ConvShape { inputs, outputs, taps, stride, .. } = spec.shape;
        let weight = loader.tensor("weight", &[taps, outputs, inputs])?;
        let tile_bias = |bias: FileTensor| {
            loader.current_stage().computed(&[outputs * stride], move |tiled| {
                tiled.chunks_exact_mut(outputs).for_each(|phase| bias.read(0, phase));
            })
        };
        let bias = loader.has("bias").then(|| tile_bias(loader.tensor("bias", &[outputs])?)).transpose()?;
        if taps.is_multiple_of(stride)
            && let Some(filters) =
                Filters::unarranged(loader, &weight, &[stride, taps / stride, outputs, inputs], arrange_phases)?
        {
            return Ok(Self { phases: Conv1d::new(spec.of_phases(), filters, bias)?, outputs, taps, stride });
        }
        Self::from_weights(loader, spec, bias, move || weight.to_vec())
    }

    /// For weights that are computed, whenever they are loaded. The bias has `outputs * stride` values.
    pub(super) fn from_weights(
        loader: &Loader,
        spec: ConvSpec,
        bias: Option<Weight>,
        weights: impl Fn() -> Vec<f32> + Send + Sync + 'static,
    ) -> Result<Self> {
        let ConvShape { outputs, taps, stride, .. } = spec.shape;
        let steps = taps.div_ceil(stride);
        let phases = Conv1d::from_filters(loader, spec.of_phases(), bias, move || {
            let weight = weights();
            move |channel, filter: &mut [f32]| {
                let (phase, output) = (channel / outputs, channel % outputs);
                for (values, of_input) in filter.chunks_exact_mut(steps).zip(weight.chunks_exact(outputs * taps)) {
                    let all_taps = &of_input[output * taps..][..taps];
                    for (step, value) in values.iter_mut().rev().enumerate() {
                        *value = all_taps.get(step * stride + phase).copied().unwrap_or(0.0);
                    }
                }
            }
        })?;
        Ok(Self { phases, outputs, taps, stride })
    }

    pub fn taps(&self) -> usize {
        self.taps
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    /// `(time - 1) * stride + taps` rows, less `trim` at the two ends. The fusion may have no residuals.
    pub fn apply<'g>(&self, x: Tensor<'g>, trim: [usize; 2], fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let end = ((x.len(1) - 1) * self.stride + self.taps).saturating_sub(trim[1]);
        // Steps that would be trimmed whole are not computed.
        let overhang = self.phases.margin();
        let skipped = (trim[0] / self.stride).min(overhang);
        let after = end.div_ceil(self.stride).saturating_sub(x.len(1));
        let steps = self.phases.padded(x, [overhang - skipped, after], fusion);
        let offset = skipped * self.stride;
        steps
            .reshape(&[self.outputs, steps.len(1) * self.stride, x.len(2)])
            .slice(1, trim[0] - offset..end.saturating_sub(offset))
    }
}

pub struct DepthwiseConv1d {
    /// `[channels, taps]`
    weights: Weight,
    bias: Weight,
    dilation: usize,
    padding: [usize; 2],
    repeats_edges: bool,
}

impl DepthwiseConv1d {
    /// `weight` is `[taps, 1, channels]`; the spec's inputs are the channels.
    pub fn load(loader: &Loader, spec: ConvSpec) -> Result<Self> {
        let ConvShape { inputs: channels, taps, .. } = spec.shape;
        let weight = loader.tensor("weight", &[taps, 1, channels])?;
        let weights =
            loader.current_stage().computed(&[channels, taps], move |rows| transpose(&weight.to_vec(), taps, rows))?;
        Self::from_weights(weights, loader.floats("bias", &[channels])?, spec)
    }

    /// `weights` is `[channels, taps]`.
    pub fn from_weights(weights: Weight, bias: Weight, spec: ConvSpec) -> Result<Self> {
        Ok(Self {
            weights,
            bias,
            dilation: spec.shape.dilation,
            padding: spec.checked_padding()?,
            repeats_edges: false,
        })
    }

    /// Pads with copies of the first and last rows, in place of zeros.
    pub fn repeating_edges(self) -> Self {
        Self { repeats_edges: true, ..self }
    }

    pub fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.padded(x, self.padding)
    }

    pub fn padded<'g>(&self, x: Tensor<'g>, padding: [usize; 2]) -> Tensor<'g> {
        let weights = [&self.weights, &self.bias].map(|weight| x.graph().weight(weight));
        x.convolve_depthwise(weights, self.dilation, padding, self.repeats_edges)
    }
}

pub(super) fn optional_bias(loader: &Loader, outputs: usize) -> Result<Option<Weight>> {
    loader.has("bias").then(|| loader.floats("bias", &[outputs])).transpose()
}

/// From rows of `row_len` values to `row_len` rows.
fn transpose(values: &[f32], row_len: usize, transposed: &mut [f32]) {
    let rows = values.len() / row_len;
    for (row, values) in values.chunks_exact(row_len).enumerate() {
        values.iter().enumerate().for_each(|(column, &value)| transposed[column * rows + row] = value);
    }
}

/// Reads one output's filter at a time.
fn filters_of(weight: &FileTensor) -> impl FnMut(usize, &mut [f32]) + use<> {
    let weight = Releasing(weight.clone());
    move |output, filter| weight.tensor().read(output * filter.len(), filter)
}

/// Lets go of a tensor's pages once its packed copy is made.
struct Releasing(FileTensor);

impl Releasing {
    fn tensor(&self) -> &FileTensor {
        &self.0
    }
}

impl Drop for Releasing {
    fn drop(&mut self) {
        self.0.release();
    }
}
