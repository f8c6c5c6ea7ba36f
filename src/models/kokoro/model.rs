//! The loaded model: its stages, and what it tells callers of itself.

use breeze_error::Result;
use breeze_runtime::Residency::{Preloaded, Streamed};
use breeze_weights::Loader;

use super::{
    albert::Albert,
    config::{Config, LICENSE, NAME, SAMPLE_RATE},
    decoder::Decoder,
    encoder::TextEncoder,
    languages,
    prosody::{CurvePredictor, DurationPredictor},
    vocoder::Vocoder,
    voices,
    voices::Voices,
};
use crate::ModelInfo;

pub struct KokoroModel {
    pub config: Config,
    pub info: ModelInfo,
    pub voices: Voices,
    pub albert: Albert,
    pub durations: DurationPredictor,
    pub curves: CurvePredictor,
    pub encoder: TextEncoder,
    pub decoder: Decoder,
    pub vocoder: Vocoder,
}

impl KokoroModel {
    pub fn load(loader: &Loader) -> Result<Self> {
        let config = Config::read(loader)?;
        let on_cpu = loader.cpu_stage("recurrence", Preloaded)?;
        let stage = |name| loader.stage(name, Preloaded).at(name);
        Ok(Self {
            voices: Voices::load(loader, &config)?,
            albert: Albert::load(&stage("albert"), &config)?,
            durations: DurationPredictor::load(&stage("durations"), &on_cpu, &config)?,
            curves: CurvePredictor::load(&stage("curves"), &on_cpu, &config)?,
            encoder: TextEncoder::load(&stage("encoder"), &on_cpu, &config)?,
            decoder: Decoder::load(
                &loader.stage("decoder", Streamed).at("decoder").without_fast_math().only_heard(),
                &config,
            )?,
            vocoder: Vocoder::load(&stage("vocoder").only_heard(), &config)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: SAMPLE_RATE,
                voices: voices::NAMES.map(String::from).into(),
                languages: languages::tags().map(String::from).collect(),
                license: LICENSE.into(),
                options: vec!["phonemes"],
            },
            config,
        })
    }
}
