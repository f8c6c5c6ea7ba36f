//! Supertonic 1, 2 and 3: characters go in, with no phonemes. One number gives the length of a piece, a few Euler
//! steps of the vector estimator turn noise into a latent of that length, and a causal vocoder turns it into samples.

mod blocks;
pub mod config;
pub mod convert;
mod duration;
mod encoder;
mod estimator;
mod noise;
mod speaker;
pub mod style;
#[cfg(test)]
mod tests;
mod text;
mod vocoder;

use async_trait::async_trait;
use breeze_error::Result;
use breeze_runtime::{
    DType,
    Residency::{Preloaded, Streamed},
};
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
    quantize::Policy,
};
use config::{Config, Release};
use duration::DurationPredictor;
use encoder::TextEncoder;
use estimator::Estimator;
use speaker::SupertonicSpeaker;
use style::Styles;
use vocoder::Vocoder;

use crate::{Checkpoint, Context, Family, Location, Model, ModelInfo, NamedModel, Speaker, SpeechOptions};

const NAME: &str = "supertonic";
const LICENSE: &str = "OpenRAIL-M, which restricts some uses and must travel with every copy of the weights";

pub struct Supertonic;

impl Family for Supertonic {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        &[NAME, "supertonic-2", "supertonic-1"]
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        let repository = Release::named(name)?.repository();
        Some(Ok(NamedModel { repository, files: convert::published_files(), quantization: None }))
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        convert::find_files(location)
    }

    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
        convert::convert(checkpoint, dtype)
    }

    fn converter_version(&self) -> u32 {
        1
    }

    fn quantization_policy(&self) -> &'static Policy {
        &Policy { keep_f32: false, untouched: convert::EXACT, embeddings: &["*.embedding"], depth: None }
    }

    /// tts-cpp's files, which may have the same architecture as ours.
    fn converts(&self, file: &Gguf) -> bool {
        file.metadata().contains("supertonic.arch")
    }

    fn opens(&self, file: &Gguf) -> bool {
        file.metadata().contains("supertonic.format_version")
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(SupertonicModel::load(loader)?))
    }
}

struct SupertonicModel {
    config: Config,
    info: ModelInfo,
    styles: Styles,
    duration: DurationPredictor,
    encoder: TextEncoder,
    estimator: Estimator,
    vocoder: Vocoder,
}

impl SupertonicModel {
    fn load(loader: &Loader) -> Result<Self> {
        let config = Config::read(loader)?;
        let styles = Styles::load(loader)?;
        let encoder = TextEncoder::load(&loader.stage("encoder", Streamed).at("encoder"), &styles)?;
        let estimator = loader.stage("estimator", Preloaded).at("estimator");
        Ok(Self {
            // On the CPU, because a GPU's rounding could change the number of frames, and with it all of the noise.
            duration: DurationPredictor::load(&loader.cpu_stage("duration", Preloaded)?.at("duration"), &styles)?,
            estimator: Estimator::load(&estimator, &config, &styles, encoder.width())?,
            vocoder: Vocoder::load(&loader.stage("vocoder", Streamed).at("vocoder"), &config)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: config.sample_rate,
                voices: styles.names().to_vec(),
                languages: config.languages.clone(),
                license: LICENSE.into(),
                options: vec!["speed", "steps"],
            },
            config,
            styles,
            encoder,
        })
    }
}

#[async_trait]
impl Model for SupertonicModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        Ok(Box::new(SupertonicSpeaker::new(self, options, context).await?))
    }
}
