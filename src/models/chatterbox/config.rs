//! The model's sizes. The makers publish no configuration, so the converter measures them from the tensors.

use breeze_error::{Result, ensure, error};
use breeze_nn::{Activation, LayerStyle, TransformerShape};
use breeze_weights::formats::gguf::Metadata;

use super::Variant;

pub const BLOCK_TAPS: [usize; 3] = [3, 7, 11];
pub const DILATIONS: [usize; 3] = [1, 3, 5];

pub const NAME: &str = "chatterbox";
pub const SAMPLE_RATE: u32 = 24_000;
pub const MEL_BINS: usize = 80;
/// The speech tokens that stand for sound.
pub const SOUND_TOKENS: usize = 6561;

pub const FORMAT_KEY: &str = "chatterbox.format_version";
const FORMAT_VERSION: u32 = 1;
const VARIANT_KEY: &str = "chatterbox.model";

/// Of T3, the flow's encoder and its estimator alike.
pub const HEAD_SIZE: usize = 64;
pub const EPSILON: f32 = 1e-5;

macro_rules! config {
    ($($(#[$note:meta])* $size:ident),+ $(,)?) => {
        #[derive(Clone, Copy)]
        pub struct Config {
            pub variant: Variant,
            $($(#[$note])* pub $size: usize),+
        }

        impl Config {
            fn read_sizes(metadata: &Metadata, variant: Variant) -> Result<Self> {
                Ok(Self { variant, $($size: metadata.size(concat!("chatterbox.", stringify!($size)))?),+ })
            }

            fn store_sizes(&self, metadata: &mut Metadata) {
                $(metadata.set(concat!("chatterbox.", stringify!($size)), self.$size);)+
            }
        }
    };
}

config! {
    layers,
    width,
    heads,
    feed_forward,
    text_tokens,
    /// Rows of T3's position tables. Turbo has one table for the whole sequence.
    text_positions,
    speech_positions,
    encoder_heads,
    encoder_feed_forward,
    /// The encoder's layers over tokens, and over frames.
    token_layers,
    frame_layers,
    estimator_width,
    estimator_heads,
    /// Besides the first and the last.
    middle_stages,
    stage_layers,
    /// Of the vocoder's input. Each step halves them.
    vocoder_channels,
    /// Residual blocks in a step, and branches in a block.
    vocoder_blocks,
    vocoder_branches,
    pitch_channels,
}

impl Config {
    pub fn read(metadata: &Metadata) -> Result<Self> {
        metadata.check_version(FORMAT_KEY, FORMAT_VERSION)?;
        let name = metadata.get(VARIANT_KEY)?;
        let variant = Variant::named(name).ok_or_else(|| error!(ModelInvalid, "its variant {name:.64} is unknown"))?;
        let config = Self::read_sizes(metadata, variant)?;
        let is_known = config.vocoder_blocks <= BLOCK_TAPS.len() && config.vocoder_branches <= DILATIONS.len();
        ensure!(is_known, ModelInvalid, "its vocoder has more blocks than the published ones");
        Ok(config)
    }

    pub fn store(&self, metadata: &mut Metadata) {
        metadata.set(FORMAT_KEY, FORMAT_VERSION);
        metadata.set(VARIANT_KEY, self.variant.name());
        self.store_sizes(metadata);
    }

    pub fn is_turbo(&self) -> bool {
        self.variant == Variant::Turbo
    }

    pub fn t3(&self) -> (TransformerShape, LayerStyle) {
        let style = if self.is_turbo() { LayerStyle::classic(Activation::GeluTanh) } else { LayerStyle::LLAMA };
        (stack(self.layers, self.width, self.heads, self.feed_forward), style)
    }

    pub fn encoder_width(&self) -> usize {
        self.encoder_heads * HEAD_SIZE
    }

    pub fn encoder(&self, layers: usize) -> (TransformerShape, LayerStyle) {
        let shape = stack(layers, self.encoder_width(), self.encoder_heads, self.encoder_feed_forward);
        (TransformerShape { epsilon: 1e-12, ..shape }, LayerStyle::classic(Activation::Silu))
    }

    /// The width of the estimator's feed-forward networks and of its time embedding.
    pub fn estimator_inner(&self) -> usize {
        4 * self.estimator_width
    }

    pub fn estimator(&self) -> (TransformerShape, LayerStyle) {
        let shape = stack(self.stage_layers, self.estimator_width, self.estimator_heads, self.estimator_inner());
        (shape, LayerStyle::classic(Activation::Gelu))
    }
}

fn stack(layers: usize, width: usize, heads: usize, feed_forward: usize) -> TransformerShape {
    TransformerShape { layers, width, heads, kv_heads: heads, head_size: HEAD_SIZE, feed_forward, epsilon: EPSILON }
}
