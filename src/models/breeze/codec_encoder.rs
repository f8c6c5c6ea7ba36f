//! The codec's encoder, which turns a reference clip into frames of codes. It works in chunks, so that its memory
//! hardly grows with the clip.

use std::sync::Arc;

use breeze_error::Result;
use breeze_nn::{
    Activation, CacheAccess, CausalConv1d, Conv1d, ConvSpec, Fusion, Histories, KvCache, Linear, Rotary, Transformer,
};
use breeze_runtime::{Array, DType, Input, Session, Stage, State, Tensor, Weight};
use breeze_weights::Loader;

use super::config::{Config, EncoderConfig};

pub const INPUT_TAPS: usize = 7;
pub const TAPS: usize = 3;
/// A step takes this many places in the checkpoint's list of layers: a residual unit, an activation and a convolution.
pub const LAYERS_PER_STEP: usize = 3;
const CHUNK_FRAMES: usize = 12;
const ELU: Activation = Activation::Elu;

pub struct CodecEncoder {
    stage: Arc<Stage>,
    samples_per_frame: usize,
    input: CausalConv1d,
    steps: Vec<Step>,
    output: CausalConv1d,
    histories: Histories,
    transformer: Transformer,
    rotary: Rotary,
    downsample: Conv1d,
    /// The semantic one, and the acoustic one.
    quantizers: [Quantizer; 2],
}

struct Step {
    narrow: CausalConv1d,
    widen: Conv1d,
    strided: CausalConv1d,
}

/// Each table describes what the ones before it left over.
struct Quantizer {
    projection: Linear,
    /// Each `[code width, codebook size]`.
    tables: Vec<Weight>,
}

impl CodecEncoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let &EncoderConfig { stack, channels, ref strides, code_width } = &config.encoder;
        let (width, mut histories) = (stack.shape.width, Histories::default());
        let layer = |index: usize, name: &str| loader.at("enc").at(index).at(name);
        let mut causal = |loader: Loader, spec: ConvSpec| CausalConv1d::load(&loader, spec.direct(), &mut histories);
        let input = causal(layer(0, "conv"), ConvSpec::new(1, channels, INPUT_TAPS))?;
        let steps = strides.iter().enumerate().map(|(index, &stride)| {
            let (first, channels) = (LAYERS_PER_STEP * index + 1, channels << index);
            Ok(Step {
                narrow: causal(layer(first, "block.1.conv"), ConvSpec::new(channels, channels / 2, TAPS))?,
                widen: Conv1d::load(&layer(first, "block.3.conv"), ConvSpec::new(channels / 2, channels, 1))?,
                strided: causal(
                    layer(first + 2, "conv"),
                    ConvSpec::new(channels, 2 * channels, 2 * stride).stride(stride),
                )?,
            })
        });
        let steps = steps.collect::<Result<_>>()?;
        let last = layer(LAYERS_PER_STEP * strides.len() + 2, "conv");
        let output = causal(last, ConvSpec::new(channels << strides.len(), width, TAPS))?;
        let quantizer = |name: &str, count| {
            loader.at(name).ignore("out_proj.");
            let table = |loader: &Loader, _| loader.weight("embed", &[code_width, config.codebook_size]);
            let projection = Linear::load(&loader.at(name).at("in_proj"), width, code_width)?;
            loader.each(name, count, table).map(|tables| Quantizer { projection, tables })
        };
        let (transformer, rotary) = stack.load(&loader.at("enct"))?;
        let stride = EncoderConfig::ROWS_PER_FRAME;
        let downsampling = ConvSpec::new(width, width, 2 * stride).stride(stride).padding(0, 0);
        Ok(Self {
            stage: loader.current_stage().clone(),
            samples_per_frame: config.samples_per_frame,
            input,
            steps,
            output,
            histories,
            transformer,
            rotary,
            downsample: Conv1d::load(&loader.at("downsample.conv"), downsampling)?,
            quantizers: [quantizer("sq", 1)?, quantizer("aq", config.codebooks - 1)?],
        })
    }

    /// The codes, frame by frame. A last part of a frame counts as one.
    pub async fn encode(&self, session: &Session, samples: &[f32]) -> Result<Vec<usize>> {
        let _weights = self.stage.hold()?;
        let rows = self.describe(session, samples).await?;
        let [codes] = session
            .run("clone", [rows.input()], |_, [rows]| {
                let stride = EncoderConfig::ROWS_PER_FRAME;
                let filling = rows.len(1).next_multiple_of(stride) - rows.len(1);
                let frames = self.downsample.apply(rows.pad_with_edges(1, stride, filling)).end_block();
                let codes = self.quantizers.iter().flat_map(|quantizer| quantizer.codes(frames));
                [codes.reduce(|earlier, codes| earlier.concat(codes, 0)).unwrap_or(frames)]
            })
            .await?;
        Ok(codes.values.into_iter().map(|code| code as usize).collect())
    }

    /// The transformer's output, `[width, rows]`. Its attention has no window, as in the makers' code.
    async fn describe(&self, session: &Session, samples: &[f32]) -> Result<Array> {
        let (shape, samples_per_row) =
            (self.transformer.shape(), self.samples_per_frame / EncoderConfig::ROWS_PER_FRAME);
        let capacity = samples.len().div_ceil(samples_per_row).next_multiple_of(16);
        let (cache, state) = (KvCache::lease(session, shape, DType::F32, capacity, 1)?, self.histories.lease(session)?);
        let mut described = Vec::new();
        for chunk in samples.chunks(CHUNK_FRAMES * self.samples_per_frame) {
            let (start, count) = (described.len() / shape.width, chunk.len().div_ceil(samples_per_row));
            let positions: Vec<i32> = (start..start + count).map(|position| position as i32).collect();
            let mask = cache.causal_mask(&positions);
            let inputs = [Input::floats(chunk, &[1, chunk.len()]), Input::indices(&positions, &[count]), mask.input()];
            let [rows] = session
                .run("clone", inputs, |_, [chunk, places, mask]| {
                    let parts = [(&cache, CacheAccess { slots: 0..1, places, mask })];
                    [self.transformer.decode(self.convolve(chunk, &state), Some(&self.rotary), places, &parts)]
                })
                .await?;
            described.extend(rows.values);
        }
        Ok(Array::from_rows(shape.width, described))
    }

    fn convolve<'g>(&self, samples: Tensor<'g>, state: &State) -> Tensor<'g> {
        let x = self.steps.iter().fold(self.input.apply(samples, state, Fusion::default()), |x, step| {
            let inner = step.narrow.apply(x, state, Fusion::before(ELU));
            let x = step.widen.fused(inner, Fusion { residuals: [Some(x), None], ..Fusion::before(ELU) }).end_block();
            step.strided.apply(x, state, Fusion::before(ELU)).end_block()
        });
        self.output.apply(x, state, Fusion::before(ELU)).end_block()
    }
}

impl Quantizer {
    /// For each table, the indices `[1, frames]` of its nearest rows.
    fn codes<'g>(&self, frames: Tensor<'g>) -> Vec<Tensor<'g>> {
        let mut rest = self.projection.apply(frames);
        let nearest = |table: &Weight| {
            let table = frames.graph().weight(table);
            // The nearest row has the largest product with the point, less half its own square.
            let half_squares = table.square().sum().reshape(&[table.len(1)]) * 0.5;
            let codes = (rest.matmul(table) - half_squares).argmax();
            rest = (rest - table.rows_at(codes)).end_block();
            codes.reshape(&[1, frames.len(1)])
        };
        self.tables.iter().map(nearest).collect()
    }
}
