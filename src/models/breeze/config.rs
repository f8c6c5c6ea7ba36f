//! The model's sizes and defaults, from the `breeze.*` metadata that we share with the C++ port.

use breeze_error::{Result, ensure};
use breeze_nn::{
    Activation, BranchEnd, LayerNorm, LayerStyle, Rotary, RotaryScaling, Transformer, TransformerShape,
    sampling::Sampling,
};
use breeze_weights::{Loader, formats::gguf::Metadata};

use crate::contract::model::read_sample_rate;

pub const NAME: &str = "breeze";
pub const ARCHITECTURE: &str = "breeze-tts-2";
pub const REPOSITORY: &str = "BreezeBlue/Breeze-TTS-2";
pub const SHORTEST_CLIP_SECONDS: f64 = 0.5;
pub const LONGEST_CLIP_SECONDS: f64 = 60.0;

/// Of what we add to the port's format. The port's own files have no version.
pub const FORMAT_VERSION: u32 = 1;
pub const MOST_CODEBOOKS: usize = 64;
const MOST_LAYERS: usize = 256;
const MOST_SAMPLES_PER_FRAME: usize = 1 << 13;
const MOST_RESAMPLING_STEPS: usize = 8;
const LONGEST_VOCODER_WINDOW: usize = 1 << 12;

pub struct Config {
    pub sample_rate: u32,
    pub samples_per_frame: usize,
    pub codebooks: usize,
    /// The codes that stand for sound.
    pub codebook_size: usize,
    /// The rows for each codebook in the language model's tables: the codes, then a few reserved ids.
    pub code_stride: usize,
    /// What the backbone chooses to end the speech.
    pub end_code: usize,
    /// Every code of the frame that follows a reference clip.
    pub closing_code: usize,
    pub max_frames: usize,
    pub repetition_penalty: f32,
    pub sampling: Sampling,
    pub depth_sampling: Sampling,
    pub text: Stack,
    pub backbone: Stack,
    pub depth: Stack,
    pub vocoder: VocoderConfig,
    pub encoder: EncoderConfig,
}

/// One of the model's five transformers.
#[derive(Clone, Copy)]
pub struct Stack {
    pub shape: TransformerShape,
    pub style: LayerStyle,
    pub rotary_base: f32,
    pub rotary_scaling: RotaryScaling,
}

pub struct VocoderConfig {
    pub stack: Stack,
    /// Frames that attention sees, a frame's own included.
    pub window: usize,
    /// The tables' rows are half as wide.
    pub code_width: usize,
    pub latent: usize,
    /// Of the first block. Each block halves them.
    pub channels: usize,
    pub latent_strides: Vec<usize>,
    pub strides: Vec<usize>,
}

pub struct EncoderConfig {
    pub stack: Stack,
    /// Of the first step. Each step doubles them.
    pub channels: usize,
    pub strides: Vec<usize>,
    pub code_width: usize,
}

/// The keys that start with `breeze.` and a prefix.
pub struct Keys<'a>(pub &'a Metadata, pub &'a str);

impl Keys<'_> {
    pub fn name(&self, key: &str) -> String {
        format!("breeze.{}{key}", self.1)
    }

    pub fn size(&self, key: &str) -> Result<usize> {
        self.0.size(&self.name(key))
    }

    pub fn positive(&self, key: &str) -> Result<f32> {
        let value: f32 = self.0.get(&self.name(key))?;
        ensure!(value > 0.0, ModelInvalid, "{} must be above zero, not {value}", self.name(key));
        Ok(value)
    }

    fn at_most(&self, key: &str, most: usize) -> Result<usize> {
        let size = self.size(key)?;
        ensure!(size <= most, ModelInvalid, "{} is {size}, and at most {most} is supported", self.name(key));
        Ok(size)
    }

    fn strides(&self, key: &str) -> Result<Vec<usize>> {
        let strides = self.0.sizes(&self.name(key))?;
        ensure!(strides.len() <= MOST_RESAMPLING_STEPS, ModelInvalid, "{} has too many steps", self.name(key));
        Ok(strides)
    }

    fn sampling(&self) -> Result<Sampling> {
        let number = |key| self.0.get(&self.name(key));
        Ok(Sampling {
            temperature: number("temperature")?,
            top_k: self.0.get(&self.name("top_k"))?,
            top_p: number("top_p")?,
        })
    }

    fn stack(&self, style: LayerStyle, base_key: &str, rotary_scaling: RotaryScaling) -> Result<Stack> {
        let heads = self.size("head_count")?;
        let shape = TransformerShape {
            layers: self.at_most("block_count", MOST_LAYERS)?,
            width: self.size("hidden_size")?,
            heads,
            kv_heads: if self.0.contains(&self.name("head_count_kv")) { self.size("head_count_kv")? } else { heads },
            head_size: self.size("head_dim")?,
            feed_forward: self.size("feed_forward_length")?,
            epsilon: self.positive(if style.centred_norms { "layer_norm_eps" } else { "rms_eps" })?,
        };
        let heads_fit = heads.is_multiple_of(shape.kv_heads) && shape.head_size.is_multiple_of(2);
        ensure!(heads_fit, ModelInvalid, "the attention heads of {} are impossible", self.name("*"));
        Ok(Stack { shape, style, rotary_base: self.positive(base_key)?, rotary_scaling })
    }
}

impl Config {
    pub fn read(metadata: &Metadata) -> Result<Self> {
        if metadata.contains("breeze.format_version") {
            metadata.check_version("breeze.format_version", FORMAT_VERSION)?;
        }
        let [top, text, backbone, depth] = ["", "te.", "bb.", "dd."].map(|prefix| Keys(metadata, prefix));
        let qwen = LayerStyle { head_norms: true, ..LayerStyle::LLAMA };
        let gemma = LayerStyle { activation: Activation::GeluTanh, branch_end: BranchEnd::Norm, ..qwen };
        let text_scaling = RotaryScaling::Linear(text.positive("rope_freq_scale_full")?.recip());
        let depth_scaling = RotaryScaling::Llama3 {
            factor: depth.positive("rope_factor")?,
            low: depth.positive("rope_low_freq_factor")?,
            high: depth.positive("rope_high_freq_factor")?,
            context: depth.size("rope_orig_ctx")?,
        };
        let config = Self {
            sample_rate: read_sample_rate(metadata, "breeze.sample_rate")?,
            samples_per_frame: top.at_most("samples_per_frame", MOST_SAMPLES_PER_FRAME)?,
            codebooks: top.at_most("num_codebooks", MOST_CODEBOOKS)?,
            codebook_size: top.size("codec_codebook_size")?,
            code_stride: top.size("audio_vocab_size")?,
            end_code: top.size("backbone_eos_token_id")?,
            closing_code: metadata.get("breeze.codebook_eos_token_id")?,
            max_frames: top.size("max_new_tokens")?,
            repetition_penalty: top.positive("repetition_penalty")?,
            sampling: top.sampling()?,
            depth_sampling: Keys(metadata, "depth_").sampling()?,
            text: text.stack(gemma, "rope_theta_full", text_scaling)?,
            backbone: backbone.stack(qwen, "rope_theta", RotaryScaling::None)?,
            depth: depth.stack(LayerStyle::LLAMA, "rope_theta", depth_scaling)?,
            vocoder: VocoderConfig::read(&Keys(metadata, "codec.dec."))?,
            encoder: EncoderConfig::read(&Keys(metadata, "codec."))?,
        };
        config.check()?;
        Ok(config)
    }

    /// Of the embeddings that the backbone and the depth decoder share.
    pub fn code_table_shape(&self) -> [usize; 2] {
        [self.backbone.shape.width, self.codebooks * self.code_stride]
    }

    fn check(&self) -> Result<()> {
        let codes_fit = self.codebooks > 1
            && (self.codebook_size..=self.code_stride).contains(&self.end_code)
            && self.closing_code < self.code_stride;
        ensure!(codes_fit, ModelInvalid, "its codebooks and their special codes do not fit together");
        let product = |strides: &[&[usize]]| strides.concat().into_iter().fold(1, usize::saturating_mul);
        let decoded = product(&[&self.vocoder.latent_strides, &self.vocoder.strides]);
        let encoded = product(&[&self.encoder.strides, &[EncoderConfig::ROWS_PER_FRAME]]);
        let samples = self.samples_per_frame;
        ensure!(
            [decoded, encoded] == [samples; 2],
            ModelInvalid,
            "its codec's strides do not give {samples} samples a frame"
        );
        Ok(())
    }
}

const CODEC_STYLE: LayerStyle = LayerStyle { branch_end: BranchEnd::Scale, ..LayerStyle::LLAMA };

impl VocoderConfig {
    fn read(keys: &Keys<'_>) -> Result<Self> {
        Ok(Self {
            stack: keys.stack(CODEC_STYLE, "rope_theta", RotaryScaling::None)?,
            window: keys.at_most("sliding_window", LONGEST_VOCODER_WINDOW)?,
            code_width: keys.size("codebook_dim")?,
            latent: keys.size("latent_dim")?,
            channels: keys.size("decoder_dim")?,
            latent_strides: keys.strides("upsampling_ratios")?,
            strides: keys.strides("upsample_rates")?,
        })
    }
}

impl EncoderConfig {
    /// The transformer runs at twice the frame rate.
    pub const ROWS_PER_FRAME: usize = 2;

    fn read(keys: &Keys<'_>) -> Result<Self> {
        ensure!(keys.size("num_semantic")? == 1, ModelInvalid, "its codec has several semantic codebooks");
        let style = LayerStyle { centred_norms: true, gated: false, activation: Activation::Gelu, ..CODEC_STYLE };
        Ok(Self {
            stack: keys.stack(style, "rope_theta", RotaryScaling::None)?,
            channels: keys.size("num_filters")?,
            strides: keys.strides("upsampling_ratios")?.into_iter().rev().collect(),
            code_width: keys.size("codebook_dim")?,
        })
    }
}

impl Stack {
    pub fn load(&self, loader: &Loader) -> Result<(Transformer, Rotary)> {
        let rotary = Rotary::new(loader, self.shape.head_size, self.rotary_base, self.rotary_scaling)?;
        Ok((Transformer::load(loader, self.shape, self.style)?, rotary))
    }

    pub fn load_norm(&self, loader: &Loader) -> Result<LayerNorm> {
        LayerNorm::load_rms(loader, self.shape.width, self.shape.epsilon)
    }
}
