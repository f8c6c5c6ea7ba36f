//! Breeze-TTS-2: a language model over the frames of a codec. A text encoder makes the prompt. For each frame of 80 ms
//! the backbone chooses the first code and the depth decoder the other fifteen, and the vocoder turns them into samples.

mod backbone;
mod choice;
mod codec_encoder;
pub mod config;
mod conversion;
pub mod convert;
mod depth;
mod frames;
pub mod layout;
pub mod metadata;
mod model;
mod options;
mod speaker;
#[cfg(test)]
mod tests;
mod text_encoder;
pub mod tokenizer;
mod vocoder;
pub mod voice;

use breeze_error::Result;
use breeze_hub::Hub;
use breeze_runtime::DType;
use breeze_task::Control;
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
    quantize::{DepthGroup, Policy, QuantizationType},
};
use config::{ARCHITECTURE, NAME, REPOSITORY};
use model::{BreezeModel, LANGUAGES};

use crate::{Checkpoint, Family, Location, Model, NamedModel, Offer};

/// Rounded.
const DOWNLOAD_BYTES: u64 = 7_700_000_000;

pub struct Breeze;

impl Family for Breeze {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        &[NAME]
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        use convert::{CODEC_CONFIG, CODEC_WEIGHTS, CONFIG, GENERATION_CONFIG, INDEX, TOKENIZER};
        let [first, second] = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
        let files = [CONFIG, GENERATION_CONFIG, CODEC_CONFIG, INDEX, TOKENIZER, CODEC_WEIGHTS, first, second];
        let files = files.map(String::from).into();
        (name == NAME).then_some(Ok(NamedModel {
            commit: None,
            repository: REPOSITORY,
            files,
            quantization: Some(QuantizationType::Q8_0),
        }))
    }

    fn offers(&self, is_wanted: &(dyn Fn(&str) -> bool + Sync), _: &Hub, _: &Control) -> Result<Vec<Offer>> {
        let languages: Vec<_> = LANGUAGES.into_iter().filter(|tag| is_wanted(tag)).collect();
        Ok(Offer::of_all(NAME, &[], &languages, DOWNLOAD_BYTES, model::LICENSE))
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        convert::is_checkpoint(location).then(|| convert::files(location))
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
        &Policy {
            keep_f32: true,
            untouched: &["codec.*"],
            embeddings: &["te.token_embd.weight", "audio_embd.weight"],
            depth: Some(DepthGroup {
                tensors: &["dd.*"],
                warning: "With a depth decoder below Q8_0, long passages lose their top end. Set depth to q8_0 to keep it.",
            }),
        }
    }

    fn opens(&self, file: &Gguf) -> bool {
        file.metadata().get::<&str>("general.architecture") == Ok(ARCHITECTURE)
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(BreezeModel::load(loader)?))
    }
}
