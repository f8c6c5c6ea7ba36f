//! Kokoro: StyleTTS 2 with an inverse-STFT vocoder. ALBERT and LSTMs give each phoneme a duration and each frame a pitch
//! and an energy; a decoder and a vocoder turn those and the encoded phonemes into samples. A voice is a style vector
//! that sets the scale and shift of the norms throughout.

mod albert;
mod config;
pub mod convert;
mod decoder;
mod encoder;
mod prosody;
mod residual;
mod speaker;
#[cfg(test)]
mod tests;
mod vocoder;
pub mod voices;

use albert::Albert;
use async_trait::async_trait;
use breeze_error::Result;
use breeze_runtime::{
    DType,
    Residency::{Preloaded, Streamed},
};
use breeze_weights::{Loader, formats::gguf::GgufWriter, quantize::Policy};
use config::Config;
use decoder::Decoder;
use encoder::TextEncoder;
use prosody::{CurvePredictor, DurationPredictor};
use speaker::KokoroSpeaker;
use vocoder::Vocoder;
use voices::Voices;

use crate::{Checkpoint, Context, Family, Location, Model, ModelInfo, NamedModel, Speaker, SpeechOptions};

const NAME: &str = "kokoro";
const REPOSITORY: &str = "onnx-community/Kokoro-82M-v1.0-ONNX";
pub const MODEL_FILE: &str = "onnx/model.onnx";
pub const TOKENIZER_FILE: &str = "tokenizer.json";
const SAMPLE_RATE: u32 = 24_000;

pub struct Kokoro;

impl Family for Kokoro {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        &[NAME]
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        let files = vec![TOKENIZER_FILE.into(), MODEL_FILE.into()];
        (name == NAME).then_some(Ok(NamedModel { repository: REPOSITORY, files, quantization: None }))
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        let model = match location.chosen() {
            Some(chosen) => Some(chosen).filter(|chosen| chosen.ends_with(".onnx")),
            None => [MODEL_FILE, "model.onnx"].into_iter().find(|model| location.contains(model)),
        }?;
        let nearby = |name: &str| {
            voices::ROOTS.into_iter().map(|root| format!("{root}{name}")).find(|name| location.contains(name))
        };
        // A hub's voices are fetched when they are used.
        let voice = nearby(&voices::file_of(voices::DEFAULT)).filter(|_| matches!(location, Location::Folder { .. }));
        Some(Ok([nearby(TOKENIZER_FILE)?, model.into()].into_iter().chain(voice).collect()))
    }

    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
        convert::convert(checkpoint, dtype)
    }

    fn converter_version(&self) -> u32 {
        1
    }

    fn quantization_policy(&self) -> &'static Policy {
        // Below Q8_0 the layers that set timing and pitch change how a sentence is spoken.
        const SENSITIVE: &[&str] = &["albert.*", "durations.*", "curves.*", "*norm*"];
        &Policy { keep_f32: false, untouched: convert::EXACT, embeddings: SENSITIVE, depth: None }
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(KokoroModel::load(loader)?))
    }
}

struct KokoroModel {
    config: Config,
    info: ModelInfo,
    voices: Voices,
    albert: Albert,
    durations: DurationPredictor,
    curves: CurvePredictor,
    encoder: TextEncoder,
    decoder: Decoder,
    vocoder: Vocoder,
}

impl KokoroModel {
    fn load(loader: &Loader) -> Result<Self> {
        let config = Config::read(loader)?;
        let on_cpu = loader.cpu_stage("recurrence", Preloaded)?;
        let stage = |name| loader.stage(name, Preloaded).at(name);
        Ok(Self {
            voices: Voices::load(loader, &config)?,
            albert: Albert::load(&stage("albert"), &config)?,
            durations: DurationPredictor::load(&stage("durations"), &on_cpu, &config)?,
            curves: CurvePredictor::load(&stage("curves"), &on_cpu, &config)?,
            encoder: TextEncoder::load(&stage("encoder"), &on_cpu, &config)?,
            decoder: Decoder::load(&loader.stage("decoder", Streamed).at("decoder"), &config)?,
            vocoder: Vocoder::load(&stage("vocoder"), &config)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: SAMPLE_RATE,
                voices: voices::NAMES.map(String::from).into(),
                languages: voices::LANGUAGES.map(String::from).into(),
                license: "Apache-2.0".into(),
                options: vec!["speed", "phonemes"],
            },
            config,
        })
    }
}

#[async_trait]
impl Model for KokoroModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        let language = options.language_among(&self.info.languages)?;
        let voice = self.voices.choose(options.voice.as_ref(), language, context).await?;
        Ok(Box::new(KokoroSpeaker::new(self, voice, options, &context.session)))
    }
}
