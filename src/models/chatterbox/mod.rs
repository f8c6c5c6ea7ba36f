//! Chatterbox: T3, a language model, turns text into speech tokens of 40 ms. S3Gen turns those into a mel spectrogram
//! by flow matching, and HiFT turns that into samples.

pub mod cloning;
pub mod config;
mod convert;
mod encoder;
mod estimator;
mod generation;
pub mod layout;
mod perceiver;
mod pitch;
pub mod source;
mod speaker;
pub mod t3;
#[cfg(test)]
mod tests;
pub mod text;
pub mod tts_cpp;
pub mod variant;
mod vocoder;
pub mod voice;
pub mod watermark;

use std::path::PathBuf;

use async_trait::async_trait;
use breeze_error::Result;
use breeze_hub::PinnedFile;
use breeze_runtime::{DType, Residency::Preloaded};
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
    quantize::{Policy, QuantizationType},
};
use cloning::Cloner;
use config::Config;
use encoder::Encoder;
use estimator::Estimator;
use speaker::ChatterboxSpeaker;
use t3::T3;
use text::Frontend;
pub use variant::Variant;
use vocoder::Vocoder;
use voice::Voice;
use watermark::Watermarker;

use crate::{Checkpoint, Context, Family, Location, Model, ModelInfo, NamedModel, Reference, Speaker, SpeechOptions};

const NAME: &str = "chatterbox";
pub const SAMPLE_RATE: u32 = 24_000;
pub const MEL_BINS: usize = 80;
/// The speech tokens that stand for sound.
pub const SOUND_TOKENS: usize = 6561;

pub struct Chatterbox;

impl Family for Chatterbox {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        const { &[Variant::English.name(), Variant::Multilingual.name(), Variant::Turbo.name()] }
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        let variant = Variant::named(name)?;
        let (repository, files) = (variant.repository(), source::published_files(variant));
        Some(Ok(NamedModel { repository, files, quantization: Some(QuantizationType::Q8_0) }))
    }

    fn extras(&self) -> &'static [PinnedFile] {
        &[watermark::PUBLISHED]
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        source::find_files(location)
    }

    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
        convert::convert(checkpoint, dtype)
    }

    fn converter_version(&self) -> u32 {
        1
    }

    fn default_dtype(&self) -> DType {
        DType::F16
    }

    fn quantization_policy(&self) -> &'static Policy {
        &Policy { keep_f32: false, untouched: convert::EXACT, embeddings: convert::SENSITIVE, depth: None }
    }

    fn converts(&self, file: &Gguf) -> bool {
        tts_cpp::Half::of(file).is_some()
    }

    fn companions(&self, file: &Gguf) -> Result<Vec<PathBuf>> {
        Ok(vec![tts_cpp::find_other_half(file)?])
    }

    fn opens(&self, file: &Gguf) -> bool {
        file.metadata().contains(config::FORMAT_KEY)
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(ChatterboxModel::load(loader)?))
    }
}

struct ChatterboxModel {
    variant: Variant,
    info: ModelInfo,
    frontend: Frontend,
    /// The built-in one, if the checkpoint had one.
    voice: Option<Voice>,
    t3: T3,
    encoder: Encoder,
    estimator: Estimator,
    vocoder: Vocoder,
    watermarker: Watermarker,
    cloner: Cloner,
}

impl ChatterboxModel {
    fn load(loader: &Loader) -> Result<Self> {
        let config = Config::read(loader.metadata())?;
        let (frontend, voice) = (Frontend::load(loader, config.variant)?, Voice::load(loader)?);
        let own_options: &[_] = if config.is_turbo() { &["topK"] } else { &["minP", "guidance", "exaggeration"] };
        let stage = |name| loader.stage(name, Preloaded).at(name);
        Ok(Self {
            variant: config.variant,
            t3: T3::load(&stage("t3"), &config)?,
            encoder: Encoder::load(&stage("encoder"), &config)?,
            estimator: Estimator::load(&stage("estimator"), &config)?,
            vocoder: Vocoder::load(&stage("vocoder"), &config)?,
            watermarker: Watermarker::load(loader)?,
            cloner: Cloner::load(loader, config.variant)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: SAMPLE_RATE,
                voices: voice.iter().map(|_| voice::BUILT_IN.into()).collect(),
                languages: frontend.languages(),
                license: "MIT".into(),
                options: [
                    own_options,
                    &["topP", "repetitionPenalty", "steps", "maxFrames", "reference", "watermark"],
                    frontend.options(),
                ]
                .concat(),
            },
            frontend,
            voice,
        })
    }
}

#[async_trait]
impl Model for ChatterboxModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        Ok(Box::new(ChatterboxSpeaker::new(self, options, context).await?))
    }

    async fn create_voice(&self, reference: &Reference, context: &Context) -> Result<Vec<u8>> {
        Ok(self.cloner.voice_of(&reference.clip, &context.session).await?.to_bytes())
    }
}
