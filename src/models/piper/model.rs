//! The loaded model: its stages, and what it tells callers of itself.

use breeze_error::Result;
use breeze_runtime::Residency::Preloaded;
use breeze_weights::{FileTensor, Loader};

use super::{
    config::{Config, NAME},
    decoder::Decoder,
    duration::DurationPredictor,
    encoder::TextEncoder,
    flow::Flow,
};
use crate::ModelInfo;

/// As the model cards of that data set's voices say.
const DEFAULT_LICENSE: &str = "Public domain (the LJ Speech data set)";
const OTHER_LICENSE: &str = "Set by each voice's data set: see its MODEL_CARD at huggingface.co/rhasspy/piper-voices";

pub struct PiperModel {
    pub config: Config,
    pub info: ModelInfo,
    pub encoder: TextEncoder,
    pub durations: DurationPredictor,
    pub flow: Flow,
    pub decoder: Decoder,
    /// `[speaker width, voices]`, in a file with several.
    pub speakers: Option<FileTensor>,
}

impl PiperModel {
    pub fn load(loader: &Loader) -> Result<Self> {
        let config = Config::read(loader)?;
        let speakers = config.speaker_width.map(|width| loader.tensor("speakers", &[width, config.voices.len()]));
        let mut voices = config.voices.clone();
        voices[..=config.default_voice].rotate_right(1);
        let is_high_quality = loader.has("decoder.steps.0.blocks.0.branches.0.plain.weight");
        let loader = &if is_high_quality { loader.without_fast_math() } else { loader.clone() };
        Ok(Self {
            encoder: TextEncoder::load(&loader.stage("encoder", Preloaded).at("encoder"), &config)?,
            durations: DurationPredictor::load(&loader.stage("durations", Preloaded).at("durations"), &config)?,
            // In 16 bits it moves the phase, and some voices then agree with floats to only 47 dB.
            flow: Flow::load(&loader.stage("flow", Preloaded).at("flow").only_heard_but_sensitive(), &config)?,
            decoder: Decoder::load(&loader.stage("decoder", Preloaded).at("decoder").only_heard(), &config)?,
            speakers: speakers.transpose()?,
            info: ModelInfo {
                family: NAME,
                sample_rate: config.sample_rate,
                voices: voices.into(),
                languages: vec![config.language.clone()],
                license: if config.voices == ["ljspeech"] { DEFAULT_LICENSE } else { OTHER_LICENSE }.into(),
                options: vec!["phonemes"],
            },
            config,
        })
    }
}
