//! Kokoro: StyleTTS 2 with an inverse-STFT vocoder. ALBERT and LSTMs give each phoneme a duration and each frame a pitch
//! and an energy; a decoder and a vocoder turn those and the encoded phonemes into samples. A voice is a style vector
//! that sets the scale and shift of the norms throughout.

mod albert;
pub mod config;
pub mod convert;
mod decoder;
mod encoder;
mod languages;
mod loudness;
mod model;
mod prosody;
mod reader;
mod residual;
mod speaker;
#[cfg(test)]
mod tests;
mod vocoder;
pub mod voices;

use breeze_error::Result;
use breeze_hub::Hub;
use breeze_runtime::DType;
use breeze_task::Control;
use breeze_weights::{Loader, formats::gguf::GgufWriter, quantize::Policy};
use config::{LICENSE, MODEL_FILE, NAME, REPOSITORY, TOKENIZER_FILE};
use model::KokoroModel;

use crate::{Checkpoint, Family, Gender, Location, Model, NamedModel, Offer, PublishedVoices};

/// The weights and one voice.
const DOWNLOAD_BYTES: u64 = 326_000_000;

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
        (name == NAME).then_some(Ok(NamedModel { repository: REPOSITORY, commit: None, files, quantization: None }))
    }

    fn published_voices(&self, location: &Location) -> Option<PublishedVoices> {
        voices::published(location)
    }

    fn offers(&self, is_wanted: &(dyn Fn(&str) -> bool + Sync), _: &Hub, _: &Control) -> Result<Vec<Offer>> {
        let offer = |voice| Offer {
            model: NAME.into(),
            voice: Some(String::from(voice)),
            language: languages::language_of(voice).into(),
            gender: voice.get(1..).and_then(Gender::by_initial),
            bytes: Some(DOWNLOAD_BYTES),
            license: Some(LICENSE.into()),
        };
        Ok(voices::NAMES.into_iter().map(offer).filter(|offer| is_wanted(&offer.language)).collect())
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
