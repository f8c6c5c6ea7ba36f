//! What the stages share, from the `kokoro.*` metadata that `convert` writes. Other sizes are those of the tensors.

use std::collections::HashMap;

use breeze_error::Result;
use breeze_nn::AdaptiveNorm;
use breeze_weights::Loader;

pub const NAME: &str = "kokoro";
pub const REPOSITORY: &str = "onnx-community/Kokoro-82M-v1.0-ONNX";
pub const LICENSE: &str = "Apache-2.0";
pub const MODEL_FILE: &str = "onnx/model.onnx";
pub const TOKENIZER_FILE: &str = "tokenizer.json";
pub const SAMPLE_RATE: u32 = 24_000;

pub const FORMAT_VERSION: u32 = 1;
/// Of every norm but ALBERT's.
pub const EPSILON: f32 = 1e-5;

pub struct Config {
    pub ids: HashMap<char, i32>,
    /// The width of the encoded phonemes.
    pub hidden: usize,
    /// A voice has one style of this size for the sound, and one for the prosody.
    pub style: usize,
}

impl Config {
    pub fn read(loader: &Loader) -> Result<Self> {
        let metadata = loader.metadata();
        metadata.check_version("kokoro.format_version", FORMAT_VERSION)?;
        let symbols: &str = metadata.get("kokoro.symbols")?;
        Ok(Self {
            ids: symbols.chars().zip(metadata.get::<Vec<i32>>("kokoro.symbol_ids")?).collect(),
            hidden: loader.size("kokoro.hidden_size")?,
            style: loader.size("kokoro.style_size")?,
        })
    }

    pub fn load_norm(&self, loader: &Loader, channels: usize) -> Result<AdaptiveNorm> {
        AdaptiveNorm::load(loader, self.style, channels, EPSILON)
    }
}
