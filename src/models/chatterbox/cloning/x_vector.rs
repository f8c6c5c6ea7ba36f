//! CAMPPlus, which gives S3Gen's speaker embedding: convolutions over frequency and time, densely connected ones over
//! time, and the mean and deviation of their result.

use breeze_error::Result;
use breeze_nn::{Activation, Conv1d, ConvSpec, Fusion, Linear, Pointwise};
use breeze_runtime::{Array, Input, Residency::OnDemand, Session, Tensor, Weight};
use breeze_weights::Loader;

use super::{config::Config, features::X_VECTOR_BANDS};
use crate::chatterbox::voice::X_VECTOR_SIZE;

pub const TAPS: usize = 3;
pub const ENTRY_TAPS: usize = 5;
/// Every other one, from the first, halves the bands.
pub const RESIDUAL_BLOCKS: usize = 4;
pub const LAST_BANDS: usize = X_VECTOR_BANDS / 8;
const DILATIONS: [usize; 3] = [1, 2, 2];
/// Rows that share one context.
const SEGMENT: usize = 100;
const RELU: Activation = Activation::RELU;

pub struct CamPlusPlus {
    first: Planar,
    residual_blocks: Vec<ResidualBlock>,
    last: Planar,
    entry: Conv1d,
    entry_norm: BatchNorm,
    blocks: Vec<DenseBlock>,
    pooling_norm: BatchNorm,
    output: Linear,
    output_norm: BatchNorm,
}

/// A scale and a shift, with the statistics folded in.
struct BatchNorm([Weight; 2]);

/// A two-dimensional convolution and its norm, on `[channels, bands, time]`. It runs along the bands, with time as the
/// batch and the neighbours in time as more channels.
struct Planar {
    filter: Conv1d,
    taps: usize,
    norm: BatchNorm,
}

struct ResidualBlock {
    first: Planar,
    second: Planar,
    shortcut: Option<Planar>,
}

struct DenseBlock {
    layers: Vec<DenseLayer>,
    norm: BatchNorm,
    transition: Linear,
}

struct DenseLayer {
    norm: BatchNorm,
    narrow: Linear,
    narrow_norm: BatchNorm,
    filter: Conv1d,
    /// From a segment's context to a gate on each channel.
    context: Linear,
    gate: Linear,
}

#[derive(Clone, Copy)]
struct Segments<'g> {
    /// `[rows, segments]`: what gives the mean of all rows plus the mean of a segment's.
    weights: Tensor<'g>,
    /// Of each row.
    indices: Tensor<'g>,
}

impl CamPlusPlus {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let (loader, planes) = (loader.stage("x-vector", OnDemand), config.planes);
        let residual_block = |block: &Loader, index: usize| {
            let stride = 2 - index % 2;
            Ok(ResidualBlock {
                first: Planar::load(&block.at("first"), [planes, planes], TAPS, stride)?,
                second: Planar::load(&block.at("second"), [planes, planes], TAPS, 1)?,
                shortcut: (stride > 1)
                    .then(|| Planar::load(&block.at("shortcut"), [planes, planes], 1, stride))
                    .transpose()?,
            })
        };
        let (first_channels, last_channels) = (config.first_channels, config.channels_before(DILATIONS.len()));
        let entry = ConvSpec::new(planes * LAST_BANDS, first_channels, ENTRY_TAPS).stride(2).direct();
        Ok(Self {
            first: Planar::load(&loader.at("first"), [1, planes], TAPS, 1)?,
            residual_blocks: loader.each("residual", RESIDUAL_BLOCKS, residual_block)?,
            last: Planar::load(&loader.at("last"), [planes, planes], TAPS, 2)?,
            entry: Conv1d::load(&loader.at("entry"), entry)?,
            entry_norm: BatchNorm::load(&loader.at("entry_norm"), first_channels)?,
            blocks: loader.each("blocks", DILATIONS.len(), |block, index| DenseBlock::load(block, config, index))?,
            pooling_norm: BatchNorm::load(&loader.at("pooling_norm"), last_channels)?,
            output: Linear::load(&loader.at("output"), 2 * last_channels, X_VECTOR_SIZE)?,
            output_norm: BatchNorm::load(&loader.at("output_norm"), X_VECTOR_SIZE)?,
        })
    }

    pub async fn embed(&self, session: &Session, bands: &Array) -> Result<Vec<f32>> {
        let (frames, rows) = (bands.rows(), bands.rows().div_ceil(2));
        let indices: Vec<i32> = (0..rows).map(|row| (row / SEGMENT) as i32).collect();
        let weight = |at: usize| {
            let (segment, row) = (at / rows, at % rows);
            let own = if row / SEGMENT == segment { 1.0 / SEGMENT.min(rows - segment * SEGMENT) as f32 } else { 0.0 };
            own + 1.0 / rows as f32
        };
        let weights = Array::from_rows(rows, (0..rows * rows.div_ceil(SEGMENT)).map(weight).collect());
        let inputs = [
            Input::floats(&bands.values, &[1, X_VECTOR_BANDS, frames]),
            weights.input(),
            Input::indices(&indices, &[rows]),
        ];
        let [embedding] = (session.run("clone", inputs, |_, [x, weights, indices]| {
            let x = self.residual_blocks.iter().fold(self.first.apply(x, RELU), |x, block| block.apply(x));
            let x = self.last.apply(x, RELU).transpose().contiguous();
            let x =
                self.entry_norm.apply(self.entry.apply(x.reshape(&[x.len(0) * x.len(1), frames])), RELU).end_block();
            let x = self.blocks.iter().fold(x, |x, block| block.apply(x, Segments { weights, indices }));
            let [mean, variance] = self.pooling_norm.apply(x, RELU).moments_over_time();
            let deviation = (variance * (rows as f32 / (rows as f32 - 1.0))).sqrt();
            [self.output_norm.apply(self.output.apply(mean.concat(deviation, 0)), Activation::Identity)]
        }))
        .await?;
        Ok(embedding.values)
    }
}

impl BatchNorm {
    fn load(loader: &Loader, channels: usize) -> Result<Self> {
        Ok(Self([loader.floats("weight", &[channels])?, loader.floats("bias", &[channels])?]))
    }

    fn apply<'g>(&self, x: Tensor<'g>, activation: Activation) -> Tensor<'g> {
        x.activate(Pointwise {
            affine: Some(self.0.each_ref().map(|weight| x.graph().weight(weight))),
            snake: None,
            activation,
        })
    }
}

impl Planar {
    fn load(loader: &Loader, [inputs, outputs]: [usize; 2], taps: usize, stride: usize) -> Result<Self> {
        let filter =
            Conv1d::load(&loader.at("filter"), ConvSpec::new(taps * inputs, outputs, taps).stride(stride).direct())?;
        Ok(Self { filter, taps, norm: BatchNorm::load(&loader.at("norm"), outputs)? })
    }

    fn apply<'g>(&self, x: Tensor<'g>, activation: Activation) -> Tensor<'g> {
        let padded = x.pad(2, self.taps / 2, self.taps / 2);
        let shifted = |tap: usize| padded.slice(2, tap..tap + x.len(2));
        let stacked = (1..self.taps).fold(shifted(0), |stacked, tap| stacked.concat(shifted(tap), 0));
        self.norm.apply(self.filter.apply(stacked), activation).end_block()
    }
}

impl ResidualBlock {
    fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let branch = self.second.apply(self.first.apply(x, RELU), Activation::Identity);
        (branch + self.shortcut.as_ref().map_or(x, |shortcut| shortcut.apply(x, Activation::Identity))).activate(RELU)
    }
}

impl DenseBlock {
    fn load(loader: &Loader, config: &Config, index: usize) -> Result<Self> {
        let &Config { growth, bottleneck, block_layers, .. } = config;
        let channels = |layers: usize| config.channels_before(index) + layers * growth;
        let layer = |loader: &Loader, layer| {
            let filter = ConvSpec::new(bottleneck, growth, TAPS).dilation(DILATIONS[index]).direct();
            Ok(DenseLayer {
                norm: BatchNorm::load(&loader.at("norm"), channels(layer))?,
                narrow: Linear::load(&loader.at("narrow"), channels(layer), bottleneck)?,
                narrow_norm: BatchNorm::load(&loader.at("narrow_norm"), bottleneck)?,
                filter: Conv1d::load(&loader.at("filter"), filter)?,
                context: Linear::load(&loader.at("context"), bottleneck, bottleneck / 2)?,
                gate: Linear::load(&loader.at("gate"), bottleneck / 2, growth)?,
            })
        };
        let last = channels(block_layers[index]);
        Ok(Self {
            layers: loader.each("layers", block_layers[index], layer)?,
            norm: BatchNorm::load(&loader.at("norm"), last)?,
            transition: Linear::load(&loader.at("transition"), last, last / 2)?,
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>, segments: Segments<'g>) -> Tensor<'g> {
        let x = self.layers.iter().fold(x, |x, layer| x.concat(layer.apply(x, segments), 0).end_block());
        self.transition.apply(self.norm.apply(x, RELU)).end_block()
    }
}

impl DenseLayer {
    fn apply<'g>(&self, x: Tensor<'g>, segments: Segments<'g>) -> Tensor<'g> {
        let narrow = self.narrow_norm.apply(self.narrow.apply(self.norm.apply(x, RELU)), RELU);
        let context = self.context.fused(segments.weights.matmul(narrow.transpose().contiguous()), Fusion::after(RELU));
        self.filter.apply(narrow)
            * self.gate.fused(context, Fusion::after(Activation::Sigmoid)).rows_at(segments.indices)
    }
}
