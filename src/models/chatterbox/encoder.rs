//! S3Gen's encoder: from speech tokens to the rough mel spectrogram that guides the flow, two frames a token.

use std::sync::Arc;

use breeze_error::Result;
use breeze_nn::{
    Activation, Conv1d, ConvSpec, Fusion, LayerNorm, Linear, Transformer,
    attention::{AttentionOptions, attend},
};
use breeze_runtime::{Array, Session, Tensor, Weight};
use breeze_weights::{FileTensor, Loader};

use super::config::{Config, EPSILON, HEAD_SIZE, MEL_BINS, SOUND_TOKENS};

pub const FRAMES_PER_TOKEN: usize = 2;
/// Tokens that the first convolution reads ahead. So many frames at the end of unfinished speech are not yet right.
pub const LOOK_AHEAD: usize = 3;
pub const BEHIND_TAPS: usize = 3;
pub const UPSAMPLING_TAPS: usize = 2 * FRAMES_PER_TOKEN + 1;
/// Queries whose scores by distance are in memory at once.
const MOST_QUERIES: usize = 192;
/// ggml's fast products take a number of distances only if it is a multiple of this.
const SPAN_STEP: usize = 16;
/// Of a voice and twenty seconds of speech.
const KEPT_FRAMES: usize = 1536;

struct Waves(Array);

pub struct Encoder {
    width: usize,
    embeddings: FileTensor,
    ahead: Conv1d,
    behind: Conv1d,
    tokens: Stack,
    upsample: Conv1d,
    frames: Stack,
    norm: LayerNorm,
    output: Linear,
}

struct Stack {
    input: Linear,
    input_norm: LayerNorm,
    transformer: Transformer,
    /// By layer.
    distances: Vec<Distances>,
}

/// Transformer-XL's relative positions: a score also counts the query against a key made from the distance.
struct Distances {
    keys: Linear,
    /// `[HEAD_SIZE, heads]`, added to the queries for the two kinds of key.
    content_bias: Weight,
    distance_bias: Weight,
}

impl Encoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let width = config.encoder_width();
        let convolution = |name, [before, after]: [usize; 2]| {
            Conv1d::load(
                &loader.at(name),
                ConvSpec::new(width, width, before + 1 + after).padding(before, after).direct(),
            )
        };
        Ok(Self {
            width,
            embeddings: loader.tensor("embeddings.weight", &[width, SOUND_TOKENS])?,
            ahead: convolution("ahead", [0, LOOK_AHEAD])?,
            behind: convolution("behind", [BEHIND_TAPS - 1, 0])?,
            tokens: Stack::load(&loader.at("tokens"), config, config.token_layers)?,
            upsample: convolution("upsample", [UPSAMPLING_TAPS - 1, 0])?,
            frames: Stack::load(&loader.at("frames"), config, config.frame_layers)?,
            norm: LayerNorm::load(&loader.at("output_norm"), width, EPSILON)?,
            output: Linear::load(&loader.at("output"), width, MEL_BINS)?,
        })
    }

    /// Gives `[MEL_BINS, frames]`.
    pub async fn encode(&self, session: &Session, tokens: &[usize]) -> Result<Array> {
        let (width, frames) = (self.width, FRAMES_PER_TOKEN * tokens.len());
        let rows = Array::from_rows(width, session.timed("encoder", || self.embeddings.rows(tokens.iter().copied()))?);
        let make = |len| async move { Ok(Waves(session.timed("encoder", || waves(width, len)))) };
        // They take the host longer than the encoder takes a GPU.
        let Waves(waves) = &*match session.compute().crowd().runs_graphs_at_once() && frames <= KEPT_FRAMES {
            true => session.cached(Vec::new(), make(KEPT_FRAMES)).await?,
            false => Arc::new(make(frames).await?),
        };
        let surplus = waves.rows().div_ceil(2) - frames;
        let [rough] = session
            .run("encoder", [rows.input(), waves.input_rows(surplus..waves.rows() - surplus)], |_, [rows, waves]| {
                let x = self.tokens.embed(rows);
                let ahead = self.ahead.fused(x, Fusion::after(Activation::LeakyRelu(0.01))).end_block();
                let x = self.tokens.apply(self.behind.fused(ahead, Fusion::residual(x)).end_block(), waves);
                let repeated = x.reshape(&[width, 1, tokens.len()]).repeat(&[width, FRAMES_PER_TOKEN, tokens.len()]);
                let x = self.frames.embed(self.upsample.apply(repeated.reshape(&[width, frames])).end_block());
                [self.output.apply(self.norm.apply(self.frames.apply(x, waves)))]
            })
            .await?;
        Ok(rough)
    }
}

/// `[width, 2 * len - 1]`: sines and cosines in turn, of each distance from `len - 1` down to its negative.
fn waves(width: usize, len: usize) -> Array {
    let frequencies: Vec<f32> =
        (0..width).step_by(2).map(|at| (at as f32 * -(10_000_f64.ln() / width as f64) as f32).exp()).collect();
    let mut values = vec![0.0; width * (2 * len - 1)];
    for distance in 0..len {
        for (pair, frequency) in frequencies.iter().enumerate() {
            let (sine, cosine) = (distance as f32 * frequency).sin_cos();
            values[(len - 1 + distance) * width + 2 * pair..][..2].copy_from_slice(&[-sine, cosine]);
            values[(len - 1 - distance) * width + 2 * pair..][..2].copy_from_slice(&[sine, cosine]);
        }
    }
    Array::from_rows(width, values)
}

impl Stack {
    fn load(loader: &Loader, config: &Config, layers: usize) -> Result<Self> {
        let ((shape, style), width) = (config.encoder(layers), config.encoder_width());
        let distances = |loader: &Loader, _| {
            Ok(Distances {
                keys: Linear::load_for_sequences(&loader.at("attn_distance"), width, width)?,
                content_bias: loader.floats("content_bias", &[HEAD_SIZE, shape.heads])?,
                distance_bias: loader.floats("distance_bias", &[HEAD_SIZE, shape.heads])?,
            })
        };
        Ok(Self {
            input: Linear::load_for_sequences(&loader.at("input"), width, width)?,
            input_norm: LayerNorm::load(&loader.at("input_norm"), width, EPSILON)?,
            transformer: Transformer::load_for_sequences(loader, shape, style)?,
            distances: loader.each("blk", layers, distances)?,
        })
    }

    fn embed<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        (self.input_norm.apply(self.input.apply(x)) * (x.len(0) as f32).sqrt()).end_block()
    }

    /// `waves` may be for a longer sequence.
    fn apply<'g>(&self, x: Tensor<'g>, waves: Tensor<'g>) -> Tensor<'g> {
        let surplus = waves.len(1).div_ceil(2).saturating_sub(x.len(1));
        let waves = waves.slice(1, surplus..waves.len(1) - surplus);
        self.transformer.apply(x, |layer, heads| self.distances[layer].attend(heads, waves))
    }
}

impl Distances {
    fn attend<'g>(&self, [queries, keys, values]: [Tensor<'g>; 3], waves: Tensor<'g>) -> Tensor<'g> {
        let (graph, [_, heads, len, _]) = (queries.graph(), queries.shape());
        let by_head = |x: Tensor<'g>| x.permute([0, 2, 1, 3]).contiguous();
        let distance_keys = by_head(self.keys.apply(waves).pad(1, 0, SPAN_STEP).split_heads(heads)).end_block();
        let (parts, mut joined) = (len.div_ceil(MOST_QUERIES), None::<Tensor<'g>>);
        for part in (0..parts).map(|index| len * index / parts..len * (index + 1) / parts) {
            let (queries, count) = (queries.slice(2, part.clone()), part.len());
            let scaled = (queries + graph.weight(&self.distance_bias)) * (HEAD_SIZE as f32).sqrt().recip();
            let span = (len + count - 1).next_multiple_of(SPAN_STEP);
            let by_distance = by_head(scaled).matmul(distance_keys.slice(1, len - part.end..len - part.end + span));
            // Reading rows with a stride one short shifts each by one more place, from distances to keys.
            let by_key =
                by_distance.restride([len, count, heads, 1], [span - 1, span * count, span * count * heads], count - 1);
            let options = AttentionOptions { mask: Some(by_key), ..Default::default() };
            let mixed = attend([queries + graph.weight(&self.content_bias), keys, values], options);
            joined = Some(joined.map_or(mixed, |earlier| earlier.concat(mixed, 1)).end_block());
        }
        joined.unwrap_or(queries)
    }
}
