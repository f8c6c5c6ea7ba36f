//! The codec's decoder, which turns frames of codes into samples. It is causal, so it streams with no look-ahead.

use breeze_error::Result;
use breeze_nn::{
    Activation, CacheAccess, CausalConv1d, Conv1d, ConvSpec, ConvTranspose1d, DepthwiseConv1d, Fusion, Histories,
    History, KvCache, LayerNorm, Linear, Pointwise, Rotary, Transformer, attention::mask,
};
use breeze_runtime::{Array, DType, Graph, Input, Session, State, Tensor, Weight};
use breeze_weights::{FileTensor, Loader};

use super::config::{Config, VocoderConfig};

/// The most frames that one call of [`VocoderStream::decode`] takes.
pub const LONGEST_CHUNK: usize = 24;
pub const TAPS: usize = 7;
pub const INPUT_TAPS: usize = 3;
pub const DILATIONS: [usize; 3] = [1, 3, 9];
/// How much wider than the latent a ConvNeXt block is inside.
pub const EXPANSION: usize = 4;
const CONVNEXT_EPSILON: f32 = 1e-6;
const SNAKE_EPSILON: f32 = 1e-9;

pub struct Vocoder {
    /// For each codebook, `[code width / 2, codebook size]`.
    tables: Vec<FileTensor>,
    row_len: usize,
    /// Of the first codebook's row, and of the sum of the others'.
    code_projections: [Linear; 2],
    input: CausalConv1d,
    narrow: Linear,
    transformer: Transformer,
    rotary: Rotary,
    window: usize,
    norm: LayerNorm,
    widen: Linear,
    latent_steps: Vec<ConvNext>,
    head: CausalConv1d,
    blocks: Vec<Block>,
    output_snake: Snake,
    output: CausalConv1d,
    histories: Histories,
}

struct ConvNext {
    upsample: ConvTranspose1d,
    history: History,
    depthwise: DepthwiseConv1d,
    norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    scale: Weight,
}

struct Block {
    snake: Snake,
    history: History,
    upsample: ConvTranspose1d,
    units: Vec<Unit>,
}

struct Unit {
    snakes: [Snake; 2],
    dilated: CausalConv1d,
    pointwise: Conv1d,
}

struct Snake {
    frequency: Weight,
    gain: Weight,
}

impl Vocoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let &VocoderConfig { stack, window, code_width, latent, channels, ref latent_strides, ref strides } =
            &config.vocoder;
        let (row_len, width, mut histories) = (code_width / 2, stack.shape.width, Histories::default());
        let table = |name: String| loader.tensor(&format!("dq.{name}.embed"), &[row_len, config.codebook_size]);
        let names =
            ["first.0".into()].into_iter().chain((0..config.codebooks - 1).map(|index| format!("rest.{index}")));
        let projection = |name: &str| Linear::load(&loader.at(name), row_len, code_width);
        // These see few rows at a time, so that reading their weights costs more than multiplying.
        let mut direct = |name: &str, inputs, outputs, taps| {
            CausalConv1d::load(&loader.at(name), ConvSpec::new(inputs, outputs, taps).direct(), &mut histories)
        };
        let last_channels = channels >> strides.len();
        let (transformer, rotary) = stack.load(&loader.at("dtf"))?;
        Ok(Self {
            tables: names.map(table).collect::<Result<_>>()?,
            row_len,
            code_projections: [projection("dq.first.out_proj")?, projection("dq.rest.out_proj")?],
            input: direct("dpre.conv", code_width, latent, INPUT_TAPS)?,
            narrow: Linear::load(&loader.at("dtf.in_proj"), latent, width)?,
            transformer,
            rotary,
            window,
            norm: stack.load_norm(&loader.at("dtf.norm"))?,
            widen: Linear::load(&loader.at("dtf.out_proj"), width, latent)?,
            head: direct("dhead.conv", latent, channels, TAPS)?,
            output: direct("dfin.conv", last_channels, 1, TAPS)?,
            output_snake: Snake::load(&loader.at("dfin"), ["alpha", "beta"], last_channels)?,
            latent_steps: loader.each("dup", latent_strides.len(), |loader, index| {
                ConvNext::load(loader, latent, latent_strides[index], &mut histories)
            })?,
            blocks: loader.each("dblk", strides.len(), |loader, index| {
                Block::load(loader, channels >> index, strides[index], &mut histories)
            })?,
            histories,
        })
    }

    pub fn stream<'a>(&'a self, session: &'a Session) -> Result<VocoderStream<'a>> {
        let capacity = (self.window + LONGEST_CHUNK).next_multiple_of(16);
        let cache = KvCache::lease(session, self.transformer.shape(), DType::F32, capacity, 1)?;
        Ok(VocoderStream { vocoder: self, session, histories: self.histories.lease(session)?, cache, frames_done: 0 })
    }

    /// The rows of the first codebook, and the sums of those of the others.
    fn look_up(&self, codes: &[usize]) -> Result<[Array; 2]> {
        let frames = codes.len() / self.tables.len();
        let mut sums = [0, 1].map(|_| vec![0.0; frames * self.row_len]);
        for (index, &code) in codes.iter().enumerate() {
            let (frame, codebook) = (index / self.tables.len(), index % self.tables.len());
            let sum = &mut sums[codebook.min(1)][frame * self.row_len..];
            sum.iter_mut().zip(self.tables[codebook].rows([code])?).for_each(|(sum, value)| *sum += value);
        }
        Ok(sums.map(|values| Array::from_rows(self.row_len, values)))
    }
}

/// One piece of speech on its way through the vocoder.
pub struct VocoderStream<'a> {
    vocoder: &'a Vocoder,
    session: &'a Session,
    histories: State,
    /// A ring, so its size does not depend on the length of the speech.
    cache: KvCache,
    frames_done: usize,
}

impl VocoderStream<'_> {
    /// The samples of the next frames, whose codes are listed frame by frame.
    pub async fn decode(&mut self, codes: &[usize]) -> Result<Vec<f32>> {
        let (vocoder, state, ring) = (self.vocoder, &self.histories, self.cache.capacity());
        let [first, rest] = self.session.timed("vocoder", || vocoder.look_up(codes))?;
        let (start, count) = (self.frames_done, first.rows());
        let positions: Vec<i32> = (start..start + count).map(|position| position as i32).collect();
        let places: Vec<i32> = positions.iter().map(|position| position % ring as i32).collect();
        let mask = mask(ring, count, |query, place| {
            let age = (start + query + ring - place) % ring;
            age < vocoder.window && age <= start + query
        });
        let [positions, places] = [&positions, &places].map(|indices| Input::indices(indices, &[count]));
        let inputs = [first.input(), rest.input(), positions, places, mask.input()];
        let [samples] = self
            .session
            .run("vocoder", inputs, |graph, [first, rest, positions, places, mask]| {
                let [first_projection, rest_projection] = &vocoder.code_projections;
                let x = rest_projection.fused(rest, Fusion::residual(first_projection.apply(first)));
                let x = vocoder.narrow.apply(vocoder.input.apply(x, state, Fusion::default())).end_block();
                let access = CacheAccess { slots: 0..1, places, mask };
                let x = vocoder
                    .transformer
                    .apply(x, |layer, heads| self.cache.attend(layer, vocoder.rotary.apply(heads, positions), &access));
                let x = vocoder.widen.apply(vocoder.norm.apply(x));
                let x = vocoder.latent_steps.iter().fold(x, |x, step| step.apply(x, state).end_block());
                let x = vocoder.head.apply(x, state, Fusion::default()).end_block();
                let x = vocoder.blocks.iter().fold(x, |x, block| block.apply(x, state));
                [vocoder.output.apply(x, state, vocoder.output_snake.first(graph)).clamp(-1.0, 1.0)]
            })
            .await?;
        self.frames_done += count;
        Ok(samples.values)
    }
}

impl ConvNext {
    fn load(loader: &Loader, channels: usize, stride: usize, histories: &mut Histories) -> Result<Self> {
        let (weights, bias) = (loader.floats("dw.weight", &[channels, TAPS])?, loader.floats("dw.bias", &[channels])?);
        let upsampling = ConvSpec::new(channels, channels, stride).stride(stride);
        Ok(Self {
            upsample: ConvTranspose1d::load(&loader.at("up.conv"), upsampling)?,
            history: histories.add(channels, TAPS - 1),
            depthwise: DepthwiseConv1d::from_weights(
                weights,
                bias,
                ConvSpec::new(channels, channels, TAPS).padding(0, 0),
            )?,
            norm: LayerNorm::load(&loader.at("norm"), channels, CONVNEXT_EPSILON)?,
            expand: Linear::load(&loader.at("pw1"), channels, EXPANSION * channels)?,
            contract: Linear::load(&loader.at("pw2"), EXPANSION * channels, channels)?,
            scale: loader.floats("gamma", &[channels])?,
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>, state: &State) -> Tensor<'g> {
        let x = self.upsample.apply(x, [0, 0], Fusion::default());
        let mixed = self.norm.apply(self.depthwise.apply(self.history.before(x, state)));
        let inner = self.expand.fused(mixed, Fusion::after(Activation::Gelu));
        self.contract.apply(inner) * x.graph().weight(&self.scale) + x
    }
}

impl Block {
    fn load(loader: &Loader, inputs: usize, stride: usize, histories: &mut Histories) -> Result<Self> {
        let channels = inputs / 2;
        let upsampling = ConvSpec::new(inputs, channels, 2 * stride).stride(stride).direct();
        Ok(Self {
            snake: Snake::load(loader, ["alpha", "beta"], inputs)?,
            history: histories.add(inputs, 1),
            upsample: ConvTranspose1d::load(&loader.at("up.conv"), upsampling)?,
            units: loader.each("res", DILATIONS.len(), |loader, index| {
                let dilated = ConvSpec::new(channels, channels, TAPS).dilation(DILATIONS[index]);
                Ok(Unit {
                    snakes: [
                        Snake::load(loader, ["a1", "b1"], channels)?,
                        Snake::load(loader, ["a2", "b2"], channels)?,
                    ],
                    dilated: CausalConv1d::load(&loader.at("conv1.conv"), dilated, histories)?,
                    pointwise: Conv1d::load(&loader.at("conv2.conv"), ConvSpec::new(channels, channels, 1))?,
                })
            })?,
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>, state: &State) -> Tensor<'g> {
        // The kept row's first outputs belong to the last chunk, and the last row's overhang to the next.
        let (graph, trim) = (x.graph(), [self.upsample.stride(); 2]);
        let x = self.upsample.apply(self.history.before(x, state), trim, self.snake.first(graph)).end_block();
        self.units.iter().fold(x, |x, unit| {
            let inner = unit.dilated.apply(x, state, unit.snakes[0].first(graph));
            unit.pointwise
                .fused(inner, Fusion { residuals: [Some(x), None], ..unit.snakes[1].first(graph) })
                .end_block()
        })
    }
}

impl Snake {
    /// The file holds the logarithms of the frequency and of the gain's inverse.
    fn load(loader: &Loader, [alpha, beta]: [&str; 2], channels: usize) -> Result<Self> {
        Ok(Self {
            frequency: loader.transformed(alpha, &[channels], f32::exp)?,
            gain: loader.transformed(beta, &[channels], |beta| (beta.exp() + SNAKE_EPSILON).recip())?,
        })
    }

    /// As the first step of a convolution.
    fn first<'g>(&self, graph: &'g Graph) -> Fusion<Tensor<'g>> {
        Fusion::before(Pointwise::snake(graph.weight(&self.frequency), graph.weight(&self.gain)))
    }
}
