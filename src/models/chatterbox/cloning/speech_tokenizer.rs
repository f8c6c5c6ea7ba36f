//! The S3 tokenizer: a transformer gives eight numbers for each 40 ms, which, rounded to three levels, are the digits
//! of a speech token.
//!
//! It has a quarter of a model's weights and runs once for a voice. So each half of a layer is a stage of its own,
//! which is loaded, used for both prompts and freed before the next.

use std::sync::Arc;

use breeze_error::Result;
use breeze_nn::{
    Activation, Conv1d, ConvSpec, DepthwiseConv1d, Fusion, LayerNorm, Linear, Rotary, RotaryScaling,
    attention::{AttentionOptions, attend},
};
use breeze_runtime::{Array, Input, Residency::OnDemand, Session, Stage, Tensor};
use breeze_weights::Loader;

use super::{
    config::{Config, HEAD_SIZE},
    features::TOKENIZER_BANDS,
};

pub const INPUT_TAPS: usize = 3;
pub const MEMORY_TAPS: usize = 31;
pub const EXPANSION: usize = 4;
pub const DIGITS: usize = 8;
const NAME: &str = "speech tokenizer";
const EPSILON: f32 = 1e-5;
const ROTARY_BASE: f32 = 1e4;
const GELU: Activation = Activation::Gelu;

pub struct SpeechTokenizer {
    inputs: Vec<Conv1d>,
    layers: Vec<(Attention, FeedForward)>,
    output: Linear,
}

struct Attention {
    stage: Arc<Stage>,
    norm: LayerNorm,
    projections: [Linear; 3],
    rotary: Rotary,
    /// A filter over the values, beside the attention.
    memory: DepthwiseConv1d,
    output: Linear,
}

struct FeedForward {
    norm: LayerNorm,
    up: Linear,
    down: Linear,
}

impl SpeechTokenizer {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let width = config.tokenizer_width;
        let input = |layer: &Loader, index| {
            let spec = ConvSpec::new(if index == 0 { TOKENIZER_BANDS } else { width }, width, INPUT_TAPS);
            Conv1d::load(layer, spec.stride(2).direct())
        };
        let layer = |layer: &Loader, _| {
            Ok((
                Attention::load(&layer.stage(NAME, OnDemand), width)?,
                FeedForward::load(&layer.stage(NAME, OnDemand), width)?,
            ))
        };
        Ok(Self {
            inputs: loader.stage(NAME, OnDemand).each("inputs", 2, input)?,
            layers: loader.each("blk", config.tokenizer_layers, layer)?,
            output: Linear::load(&loader.stage(NAME, OnDemand).at("output"), width, DIGITS)?,
        })
    }

    /// The tokens of each spectrogram, one for every four frames.
    pub async fn tokenize<const N: usize>(&self, session: &Session, bands: [&Array; N]) -> Result<[Vec<usize>; N]> {
        let mut signals = (session.run("clone", bands.map(Array::input), |_, all| {
            all.map(|x| self.inputs.iter().fold(x, |x, input| input.fused(x, Fusion::after(GELU)).end_block()))
        }))
        .await?;
        for (attention, feed_forward) in &self.layers {
            let weights = attention.stage.hold()?;
            for signal in &mut signals {
                let places = Vec::from_iter(0..signal.rows() as i32);
                let inputs = [signal.input(), Input::indices(&places, &[places.len()])];
                [*signal] = session.run("clone", inputs, |_, [x, places]| [attention.apply(x, places)]).await?;
            }
            drop(weights);
            signals = session
                .run("clone", signals.each_ref().map(Array::input), |_, all| all.map(|x| feed_forward.apply(x)))
                .await?;
        }
        let inputs = signals.each_ref().map(Array::input);
        let levels = session.run("clone", inputs, |_, all| all.map(|x| self.output.apply(x))).await?;
        let digit = |level: &f32| ((level.tanh() * 0.999).round_ties_even() + 1.0) as usize;
        let token = |levels: &[f32]| levels.iter().rev().fold(0, |token, level| 3 * token + digit(level));
        Ok(levels.map(|levels| levels.values.chunks_exact(DIGITS).map(token).collect()))
    }
}

impl Attention {
    fn load(loader: &Loader, width: usize) -> Result<Self> {
        let dense = |name| Linear::load(&loader.at(name), width, width);
        let no_bias = loader.current_stage().computed(&[width], |_| {})?;
        let filters = loader.floats("memory.weight", &[width, MEMORY_TAPS])?;
        Ok(Self {
            stage: loader.current_stage().clone(),
            norm: LayerNorm::load(&loader.at("attn_norm"), width, EPSILON)?,
            projections: [dense("attn_q")?, dense("attn_k")?, dense("attn_v")?],
            rotary: Rotary::new(loader, HEAD_SIZE, ROTARY_BASE, RotaryScaling::None)?,
            memory: DepthwiseConv1d::from_weights(filters, no_bias, ConvSpec::new(width, width, MEMORY_TAPS))?,
            output: dense("attn_output")?,
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>, positions: Tensor<'g>) -> Tensor<'g> {
        let normalized = self.norm.apply(x);
        let parts @ [.., values] =
            self.projections.each_ref().map(|projection| projection.apply(normalized).end_block());
        let heads = self.rotary.apply(parts.map(|part| part.split_heads(x.len(0) / HEAD_SIZE)), positions);
        let residuals = [Some(x), Some(self.memory.apply(values) + values)];
        self.output
            .fused(attend(heads, AttentionOptions::default()), Fusion { residuals, ..Fusion::default() })
            .end_block()
    }
}

impl FeedForward {
    fn load(loader: &Loader, width: usize) -> Result<Self> {
        Ok(Self {
            norm: LayerNorm::load(&loader.at("ffn_norm"), width, EPSILON)?,
            up: Linear::load(&loader.at("ffn_up"), width, EXPANSION * width)?,
            down: Linear::load(&loader.at("ffn_down"), EXPANSION * width, width)?,
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let inner = self.up.fused(self.norm.apply(x), Fusion::after(GELU)).end_block();
        self.down.fused(inner, Fusion { residuals: [Some(x), None], ..Fusion::default() }).end_block()
    }
}
