//! A voice's sizes and settings, from the `piper.*` metadata that `convert` writes.

use std::collections::HashMap;

use breeze_error::{Result, ensure};
use breeze_nn::Linear;
use breeze_runtime::Tensor;
use breeze_text::phonemes::Dialect;
use breeze_weights::Loader;

use crate::contract::model::read_sample_rate;

pub const NAME: &str = "piper";

pub const FORMAT_VERSION: u32 = 1;

pub struct Config {
    pub sample_rate: u32,
    /// Such as `en-US`.
    pub language: String,
    /// `None` if we cannot phonemise the voice's language.
    pub dialect: Option<Dialect>,
    /// The symbols are the letters of the text itself.
    pub reads_letters: bool,
    pub ids: HashMap<char, Vec<i32>>,
    /// By speaker id.
    pub voices: Vec<String>,
    pub noise_scale: f32,
    pub duration_noise_scale: f32,
    pub length_scale: f32,
    pub hidden: usize,
    pub latent: usize,
    /// In a file with several speakers.
    pub speaker_width: Option<usize>,
}

impl Config {
    pub fn read(loader: &Loader) -> Result<Self> {
        let metadata = loader.metadata();
        metadata.check_version("piper.format_version", FORMAT_VERSION)?;
        let sample_rate = read_sample_rate(metadata, "piper.sample_rate")?;

        let mut ids = HashMap::<char, Vec<i32>>::new();
        let symbols: &str = metadata.get("piper.symbols")?;
        for (symbol, id) in symbols.chars().zip(metadata.get::<Vec<i32>>("piper.symbol_ids")?) {
            ids.entry(symbol).or_default().push(id);
        }
        ensure!(['^', '_', '$'].iter().all(|mark| ids.contains_key(mark)), ModelInvalid, "its phonemes lack ^, _ or $");
        ensure!(ids.values().all(|ids| ids.len() <= 4), ModelInvalid, "a phoneme has more than four ids");

        let phonemizer = metadata.get::<&str>("piper.phonemizer")?.to_lowercase();
        let voices: Vec<&str> = metadata.get("piper.voices")?;
        Ok(Self {
            sample_rate,
            language: metadata.get::<&str>("piper.language")?.into(),
            // eSpeak's plain `en` is British, also where the speaker is American.
            dialect: match phonemizer.as_str() {
                "en-us" | "en-us-nyc" => Some(Dialect::American),
                other => (other == "en" || other.starts_with("en-")).then_some(Dialect::British),
            },
            reads_letters: phonemizer == "text",
            ids,
            voices: voices.into_iter().map(String::from).collect(),
            noise_scale: metadata.get("piper.noise_scale")?,
            duration_noise_scale: metadata.get("piper.duration_noise_scale")?,
            length_scale: metadata.get("piper.length_scale")?,
            hidden: loader.size("piper.hidden_size")?,
            latent: loader.size("piper.latent_size")?,
            speaker_width: loader.has("speakers").then(|| loader.size("piper.speaker_size")).transpose()?,
        })
    }

    pub fn load_conditioning(&self, loader: &Loader, outputs: usize) -> Result<Conditioning> {
        self.speaker_width
            .map(|width| Linear::load(&loader.at("speaker"), width, outputs))
            .transpose()
            .map(Conditioning)
    }
}

/// How a layer hears which speaker it is, in a file with several.
pub struct Conditioning(Option<Linear>);

impl Conditioning {
    pub fn add_to<'g>(&self, x: Tensor<'g>, speaker: Tensor<'g>) -> Tensor<'g> {
        self.0.as_ref().map_or(x, |projection| x + projection.apply(speaker))
    }
}
