//! Piper: VITS voices of one language each. Phonemes go through a text encoder and a duration predictor; the prior
//! that they give is turned by a flow into a latent, and by a HiFi-GAN decoder into samples.

mod config;
mod convert;
mod decoder;
mod duration;
mod encoder;
mod flow;
mod model;
mod offers;
mod reader;
mod speaker;

use breeze_error::{Result, error};
use breeze_hub::Hub;
use breeze_runtime::DType;
use breeze_task::Control;
use breeze_weights::{Loader, formats::gguf::GgufWriter, quantize::Policy};
use config::{Config, DEFAULT_VOICE, NAME, REPOSITORY};
use model::PiperModel;

use crate::{Checkpoint, Family, Location, Model, NamedModel, Offer};

pub struct Piper;

impl Family for Piper {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        &[NAME]
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        let voice = if name == NAME { DEFAULT_VOICE } else { name.strip_prefix("piper/")? };
        let &[locale, speaker, quality] = voice.split('-').collect::<Vec<_>>().as_slice() else {
            return Some(Err(error!(
                ModelNotFound,
                "'{voice}' is not a Piper voice. They are named like piper/{DEFAULT_VOICE}"
            )));
        };
        let language = locale.split('_').next()?;
        let model = format!("{language}/{locale}/{speaker}/{quality}/{voice}.onnx");
        let files = vec![format!("{model}.json"), model];
        Some(Ok(NamedModel { repository: REPOSITORY, commit: None, files, quantization: None }))
    }

    fn name_of_file(&self, file: &str) -> Option<String> {
        Some(format!("{NAME}/{}", file.strip_suffix(".onnx")?.rsplit('/').next()?))
    }

    fn offers(&self, is_wanted: &(dyn Fn(&str) -> bool + Sync), hub: &Hub, control: &Control) -> Result<Vec<Offer>> {
        offers::list(is_wanted, hub, control)
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        let mut voices = location.list("", ".onnx");
        voices.retain(|model| {
            location.chosen().is_none_or(|chosen| chosen.strip_suffix(".json").unwrap_or(chosen) == model)
        });
        voices.retain(|model| location.contains(&format!("{model}.json")));
        match voices.as_slice() {
            [] => None,
            [model] => Some(Ok(vec![format!("{model}.json"), model.clone()])),
            _ => Some(Err(error!(
                ModelInvalid,
                "{location} holds several Piper voices. Name one: {}",
                voices.join(", ")
            ))),
        }
    }

    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
        convert::convert(checkpoint, dtype)
    }

    fn converter_version(&self) -> u32 {
        2
    }

    fn quantization_policy(&self) -> &'static Policy {
        &Policy { keep_f32: false, untouched: convert::EXACT, embeddings: &[], depth: None }
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(PiperModel::load(loader)?))
    }
}
