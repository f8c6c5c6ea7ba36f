//! The loaded model: its stages, and what it tells callers of itself.

use breeze_error::Result;
use breeze_runtime::Residency::{Preloaded, Streamed};
use breeze_weights::Loader;

use super::{
    config::{Config, NAME},
    duration::DurationPredictor,
    encoder::TextEncoder,
    estimator::Estimator,
    options::Options,
    style::Styles,
    vocoder::Vocoder,
};
use crate::{ModelInfo, contract::options::option_names};

pub const LICENSE: &str = "OpenRAIL-M, which restricts some uses and must travel with every copy of the weights";

pub struct SupertonicModel {
    pub config: Config,
    pub info: ModelInfo,
    pub styles: Styles,
    pub duration: DurationPredictor,
    pub encoder: TextEncoder,
    pub estimator: Estimator,
    pub vocoder: Vocoder,
}

impl SupertonicModel {
    pub fn load(loader: &Loader) -> Result<Self> {
        let config = Config::read(loader)?;
        let styles = Styles::load(loader)?;
        let encoder = TextEncoder::load(&loader.stage("encoder", Streamed).at("encoder"), &styles)?;
        let estimator = loader.stage("estimator", Preloaded).at("estimator").only_heard();
        Ok(Self {
            // On the CPU, because a GPU's rounding could change the number of frames, and with it all of the noise.
            duration: DurationPredictor::load(&loader.cpu_stage("duration", Preloaded)?.at("duration"), &styles)?,
            estimator: Estimator::load(&estimator, &config, &styles, encoder.width())?,
            vocoder: Vocoder::load(&loader.stage("vocoder", Streamed).at("vocoder").only_heard(), &config)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: config.sample_rate,
                voices: styles.names().into(),
                languages: config.languages.clone(),
                license: LICENSE.into(),
                options: option_names::<Options>().into(),
            },
            config,
            styles,
            encoder,
        })
    }
}
