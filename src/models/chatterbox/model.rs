//! The loaded model: its stages, and what it tells callers of itself.

use breeze_error::Result;
use breeze_runtime::{DType, Residency::Preloaded};
use breeze_weights::Loader;

use super::{
    Variant,
    cloning::Cloner,
    config::{Config, NAME, SAMPLE_RATE},
    encoder::Encoder,
    estimator::Estimator,
    options::Options,
    t3::T3,
    text::Frontend,
    vocoder::Vocoder,
    voice,
    voice::Voice,
    watermark::Watermarker,
};
use crate::{ModelInfo, contract::options::option_names};

pub const LICENSE: &str = "MIT";

pub struct ChatterboxModel {
    pub variant: Variant,
    pub info: ModelInfo,
    pub frontend: Frontend,
    /// The built-in one, if the checkpoint had one.
    pub voice: Option<Voice>,
    pub t3: T3,
    pub encoder: Encoder,
    pub estimator: Estimator,
    pub vocoder: Vocoder,
    pub watermarker: Watermarker,
    pub cloner: Cloner,
}

impl ChatterboxModel {
    pub fn load(loader: &Loader) -> Result<Self> {
        let config = Config::read(loader.metadata())?;
        let (frontend, voice) = (Frontend::load(loader, config.variant)?, Voice::load(loader)?);
        let own_options = option_names::<Options>().iter().filter(|name| Options::suits(name, config.variant));
        let stage = |name| loader.stage(name, Preloaded).at(name);
        // The pitch is read from the flow's result, so rounding there moves the phase. Narrow weights do that already.
        let is_rounded = loader
            .file()
            .tensors()
            .iter()
            .any(|tensor| tensor.name.starts_with("estimator.") && tensor.dtype != DType::F32);
        let flow = |name| if is_rounded { stage(name).only_heard() } else { stage(name).only_heard_but_sensitive() };
        Ok(Self {
            variant: config.variant,
            t3: T3::load(&stage("t3"), &config)?,
            encoder: Encoder::load(&flow("encoder"), &config)?,
            estimator: Estimator::load(&flow("estimator"), &config)?,
            vocoder: Vocoder::load(&stage("vocoder"), &config)?,
            watermarker: Watermarker::load(loader)?,
            cloner: Cloner::load(loader, config.variant)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: SAMPLE_RATE,
                voices: voice.iter().map(|_| voice::BUILT_IN.into()).collect(),
                languages: frontend.languages(),
                license: LICENSE.into(),
                options: own_options.copied().chain(["reference"]).collect(),
            },
            frontend,
            voice,
        })
    }
}
